/* How the name after func: or mem: is held against a symbol's readable name. */
#pragma once

#include "lib/base/buffer.h"

/* Appends the name without parameters and generic arguments, as in ns::table::find. */
void name_add_plain(struct buffer *out, const char *readable);

/* Set it up with name_pattern_init(). */
struct name_pattern {
	const char *text; /* borrowed */
	char *packed, *plain;
	bool is_glob; /* the caller's choice, since the names of pointers have stars too */
	struct buffer scratch;
};

void name_pattern_init(struct name_pattern *pattern, const char *text);
void name_pattern_release(struct name_pattern *pattern);

/* False if a symbol of that mangled name surely does not match, which saves demangling it. */
bool name_pattern_may_match(const struct name_pattern *pattern, const char *mangled);

/* A pattern may leave out the parameters, the generic arguments, or both. */
bool name_pattern_matches(struct name_pattern *pattern, const char *readable);

/* How many edits from the pattern a plain name is; SIZE_MAX if it is nothing like it. */
size_t name_pattern_distance(const struct name_pattern *pattern, const char *plain);

enum symbol_variant {
	VARIANT_WHOLE,
	VARIANT_CLONE, /* the compiler has changed its parameters */
	VARIANT_PIECE, /* a cold or a split-off part, which is not where calls begin */
};

/* The length of a symbol's name without its version and what compilers append. */
size_t symbol_stem(const char *name, enum symbol_variant *variant);
