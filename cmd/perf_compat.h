/*
 * Compatibility with perf's command line. Each perf flag, option value or command that prof lacks
 * is ignored, translated to --where, or rejected with advice on what to use instead.
 * Documentation/prof-from-perf.adoc describes this for users.
 */
#pragma once

#include "lib/base/error.h"

/*
 * A set of perf flags that are handled alike. With neither `advice` nor `key`, they ask for what
 * prof always does, and are ignored.
 */
struct perf_flags {
	const char *commands; /* the prof commands that this applies to, separated by spaces */
	/*
	 * Separated by spaces, each as "b,branch-any" or "kcore". A trailing "=" means that the
	 * flag requires a value, and "?" that the value is optional.
	 */
	const char *flags;
	const char *advice; /* reject the flags, and suggest this instead */
	const char *key;    /* translate the flag's list of values to --where on this key */
	bool shadows;	    /* take the flag's letter away from a prof option that has it */
};

/* Ends with an entry that has no commands. */
extern const struct perf_flags perf_flags[];

bool perf_flags_apply_to(const struct perf_flags *flags, const char *command);

/*
 * Returns a --where condition that matches if `key` has any of the comma-separated values in
 * `list`. The caller frees it.
 */
char *perf_list_as_condition(const char *key, const char *list);

/*
 * Checks an option's comma-separated value for words that only perf knows. If prof lacks one, this
 * fails with advice. Otherwise it sets `*rest` to the list without the words that can be ignored,
 * or to NULL if none is left. The caller frees `*rest`.
 */
struct error *perf_value_check(const char *option, const char *list, char **rest);

/* Fails with advice if `name` is a perf command that prof lacks. Otherwise returns NULL. */
struct error *perf_command_check(const char *name);
