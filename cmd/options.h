/* Parses a command's arguments by its option tables. */
#pragma once

#include "cmd/option_table.h"

/*
 * Applies each option to the settings of its group. It also accepts the flags that perf has for
 * the command of the same name (see perf_compat.h), or fails with what to use instead.
 */
struct error *command_line_parse(struct command_line *line, int argc, char **argv);

/* Sets `out` to the position of `value` among `choices`, which end with NULL. */
struct error *option_choose(const char *what, const char *value, const char *const *choices,
			    int *out);

enum output_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV
};

/* Parses the value of --format, where NULL means text. Formats after `last` are rejected. */
struct error *output_format_parse(const char *text, enum output_format last,
				  enum output_format *out);
