/* One table per group of options gives both the parsing and the help. */
#pragma once

#include "lib/base/error.h"

struct option_def {
	char letter; /* or 0 */
	const char *name;
	const char *value; /* what to call it in the help; NULL for a flag, "[X]" if optional */
	const char *help;

	/* One of these, through the macros below. */
	struct error *(*set)(void *settings, const char *value);
	size_t member; /* offset + 1 of a bool for a flag, or of a const char * */
};

#define OPTION_CALLS(function) .set = (function)
#define OPTION_SETS(type, field) .member = offsetof(type, field) + 1

struct option_group {
	const char *title;
	const struct option_def *options; /* ends with one that has no name */
	void *settings;
};

struct command_line {
	const char *usage;		   /* what follows "prof NAME", then what it does */
	const struct option_group *groups; /* ends with one that has no title */
	int most_operands;		   /* or OPERANDS_ARE_COMMAND */

	/* Results. */
	char **operands; /* ends with NULL */
	int operand_count;
	bool helped; /* the help or completions were printed, and there is nothing more to do */
};

/* Parsing stops at the first operand. */
enum {
	OPERANDS_ARE_COMMAND = -1
};

/* It also takes perf's flags for the command of that name, or says what to use instead. */
struct error *command_line_parse(struct command_line *line, int argc, char **argv);

bool option_value_is_optional(const struct option_def *def);

/* Sets `out` to the position of `value` among `choices`, which end with NULL. */
struct error *option_choose(const char *what, const char *value, const char *const *choices,
			    int *out);

enum output_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV
};

/* NULL gives text. Formats beyond `last` are refused. */
struct error *output_format_parse(const char *text, enum output_format last,
				  enum output_format *out);
