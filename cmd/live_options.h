/* The options that choose the events and the target, for every command that samples. */
#pragma once

#include "cmd/options.h"
#include "lib/session/settings.h"

/* The settings of these groups are a struct live_settings. */
extern const struct option_def event_options[], what_options[], who_options[];

void live_settings_release(struct live_settings *settings);

/* Fails if the options contradict each other, or if one lacks another that it needs. */
struct error *live_settings_check(const struct live_settings *settings);

struct error *unwinder_kind_parse(const char *text, enum unwinder_kind *out);
