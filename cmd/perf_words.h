/* What perf's users type and prof's own tables lack. Documentation/prof-from-perf.adoc lists it. */
#pragma once

#include "lib/base/error.h"

/* Flags that get one treatment. With neither `advice` nor `key`, they ask for what prof does
 * anyway. */
struct perf_flags {
	const char *commands; /* with spaces between them, as are the flags */
	const char *flags;  /* "b,branch-any" or "kcore"; "=" follows if it takes a value, "?" if it
			       may */
	const char *advice; /* we lack them, and this is the nearest that we have */
	const char *key;    /* their value lists what --where should let this key be */
	bool shadows;	    /* even if an option of ours has the letter */
};

/* Ends with an entry that has no commands. */
extern const struct perf_flags perf_flags[];

bool perf_flags_apply_to(const struct perf_flags *flags, const char *command);

/* The condition that holds if `key` is any of a list's values. The caller frees it. */
char *perf_list_as_condition(const char *key, const char *list);

/*
 * Looks through the list that an option was given for words that only perf has. It fails with our
 * nearest equivalent, or sets `*rest` to the list without those that ask for what is always done,
 * or to NULL if it has nothing else. The caller frees that.
 */
struct error *perf_value_check(const char *option, const char *list, char **rest);

/* The refusal, with our nearest equivalent, if `name` is a command of perf's. Else NULL. */
struct error *perf_command_refuse(const char *name);
