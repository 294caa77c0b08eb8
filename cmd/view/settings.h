/* The options that choose, group and arrange samples, for every command that shows them. */
#pragma once

#include "cmd/options.h"
#include "lib/query/view.h"

/* For the commands whose trees are not of rows. */
struct error *view_refuse_tree_function(const struct view_settings *view);

/* The settings of this group are a struct view_settings. */
extern const struct option_def view_options[];
