/* The options that say what to sample and whom, for every command that samples. */
#pragma once

#include "cmd/options.h"
#include "lib/session/settings.h"

/* Both take a struct live_settings. */
extern const struct option_def what_options[], who_options[];

void live_settings_release(struct live_settings *settings);

/* Refuses combinations that make no sense. */
struct error *live_settings_check(const struct live_settings *settings);

struct error *unwinder_kind_parse(const char *text, enum unwinder_kind *out);
