/* Rules that change a key's values before they are filtered and grouped. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/query/key.h"

#include <regex.h>

struct rewrite {
	struct key key;
	bool folds_literals; /* apply fold_literals() instead of `pattern` and `replacement` */
	regex_t *pattern;
	char *replacement;
	bool everywhere;
};

typedef VEC(struct rewrite) rewrite_list;

/* KEY=s/REGEX/TEXT/ with any delimiter, and the flags g and i. TEXT may hold & and \1 to \9. */
struct error *rewrite_list_add(rewrite_list *rules, const char *text);
struct error *rewrite_list_add_fold(rewrite_list *rules, const char *key);
void rewrite_list_release(rewrite_list *rules);

/*
 * Applies the rules for a key to `text`, in order. For KEY_LABEL, `label` is the label's name.
 * Returns whether there was any rule for the key.
 */
bool rewrite_list_apply(const rewrite_list *rules, enum key_kind kind, const char *label,
			struct buffer *text);

/* Compiles a POSIX extended expression. Free it with pattern_free(). */
struct error *pattern_compile(const char *text, int flags, regex_t **out);
void pattern_free(regex_t *pattern);
