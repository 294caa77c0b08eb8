/* A command describes its options in tables, which drive parsing, --help and shell completion. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/text.h"

struct option_def {
	char letter; /* 0 if it has only a long name */
	const char *name;
	const char *value; /* the value's name in the help; NULL for a flag, "[X]" if optional */
	const char *help;  /* must make sense without the entries around it */

	/* Set one of these two, with OPTION_CALLS() or OPTION_SETS(). */
	struct error *(*set)(void *settings, const char *value);
	size_t member; /* offset + 1 of a bool for a flag, or of a const char * */

	const char *choices; /* for completion: "text json", or a list such as "a, b or c:NAME" */
};

#define OPTION_CALLS(function) .set = (function)
#define OPTION_SETS(type, field) .member = offsetof(type, field) + 1

/* Replaces the help of an option from a shared table, for one command. */
struct option_override {
	const char *name;
	/*
	 * NULL leaves the option out of the help and of completion. It is still parsed, so that the
	 * command can ignore it or say what to use instead.
	 */
	const char *help;
};

struct option_group {
	const char *title;
	const struct option_def *options; /* ends with an entry that has no name */
	void *settings;
};

struct command_line {
	const char *usage;			 /* what follows "prof NAME", then a description */
	const struct option_group *groups;	 /* ends with an entry that has no title */
	const struct option_override *overrides; /* NULL, or ends with an entry that has no name */
	int max_operands;			 /* or OPERANDS_ARE_COMMAND */

	/* Set by command_line_parse(). */
	char **operands; /* ends with NULL */
	int operand_count;
	bool helped; /* the help or completions were printed, and there is nothing more to do */
};

/* The operands are a command to run, so parsing stops at the first of them. */
enum {
	OPERANDS_ARE_COMMAND = -1
};

static inline bool option_value_is_optional(const struct option_def *def)
{
	return def->value && *def->value == '[' && text_ends_with(def->value, "]") &&
	       !strchr(def->value + 1, '[');
}

/* Whether the optional value is given only as --name=VALUE, and never as the next word. */
static inline bool option_value_is_attached(const struct option_def *def)
{
	return def->value && text_starts_with(def->value, "[=");
}

/* The option's help text in this command, or NULL if the command does not list the option. */
static inline const char *option_help(const struct command_line *line, const struct option_def *def)
{
	for (const struct option_override *o = line->overrides; o && o->name; o++)
		if (!strcmp(o->name, def->name))
			return o->help;
	return def->help;
}
