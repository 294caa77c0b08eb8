/* Abbreviates the names of functions, for every view. All text here has been escaped. */
#pragma once

#include "lib/base/intern.h"
#include "lib/base/text.h"
#include "lib/base/vec.h"

/*
 * Appends ever shorter forms of the name. Library boilerplate goes first, then what is in brackets,
 * from the innermost out, and then outer scopes. `mark` stands for what is cut.
 */
void short_name_forms(string_vec *out, const char *name, const char *mark);

/* Appends the longest form that fits in `width` columns, or else the start of the shortest. */
void short_name(struct buffer *out, const char *name, size_t width);

/* Appends the end of a path that is wider than that. */
void short_path(struct buffer *out, const char *path, size_t width);

/* The names that are shown together, which must stay different. Zeroed means empty. */
struct name_set {
	struct interner names, stems;
	VEC(id_vec) by_stem; /* names that have the same shortest form */
};

void name_set_add(struct name_set *set, const char *name);

/* Like short_name(), but adds a word, or else a checksum, if another name would look the same. */
void name_set_shorten(const struct name_set *set, struct buffer *out, const char *name,
		      size_t width);

void name_set_release(struct name_set *set);
