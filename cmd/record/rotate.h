/* The options of prof record that make it write several files. */
#pragma once

#include "cmd/options.h"
#include "lib/session/rotation/rotation.h"

/* The settings of this group are a struct rotation_settings. */
extern const struct option_def rotate_options[];

struct error *rotation_settings_check(const struct rotation_settings *settings);
