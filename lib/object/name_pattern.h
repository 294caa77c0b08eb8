/* Matches the name in a func: or mem: event against demangled symbol names. */
#pragma once

#include "lib/base/buffer.h"

/* Appends the name without parameters and generic arguments, as in ns::table::find. */
void name_add_plain(struct buffer *out, const char *readable);

/* Set it up with name_pattern_init(). */
struct name_pattern {
	const char *text; /* borrowed */
	char *packed, *plain;
	bool is_glob; /* set by the caller, because `*` may also be part of a pointer type */
	struct buffer scratch;
};

void name_pattern_init(struct name_pattern *pattern, const char *text);
void name_pattern_release(struct name_pattern *pattern);

/* A fast filter before demangling: false if this mangled name cannot match. */
bool name_pattern_may_match(const struct name_pattern *pattern, const char *mangled);

/* A pattern may leave out the parameters, the generic arguments, or both. */
bool name_pattern_matches(struct name_pattern *pattern, const char *readable);

/* Ranks `plain` as a spelling suggestion for the pattern: lower is closer, SIZE_MAX is too far. */
size_t name_pattern_distance(const struct name_pattern *pattern, const char *plain);

enum symbol_variant {
	VARIANT_WHOLE,
	VARIANT_CLONE,	  /* such as .isra or .constprop: the parameters differ from the source */
	VARIANT_FRAGMENT, /* .cold or .part: a fragment that is not the function's entry point */
};

/* The length of a symbol's name without @VERSION and compiler suffixes such as .isra.0. */
size_t symbol_stem(const char *name, enum symbol_variant *variant);
