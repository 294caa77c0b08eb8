/* String helpers. Text from a profiled process can be any bytes, so it is escaped for display. */
#pragma once

#include "lib/base/buffer.h"

/* The length of the UTF-8 character that `text` starts with, or 0 if it is not valid. */
size_t utf8_decode(struct bytes text, uint32_t *code_point);

/* Drops an incomplete UTF-8 sequence from the end of `text`. */
struct bytes utf8_trim(struct bytes text);

/*
 * Appends `text`, made safe for a terminal. Control characters, invalid bytes and, outside UTF-8
 * locales, all non-ASCII characters become escapes such as \n or \x1b.
 */
void text_escape(struct buffer *out, struct bytes text);

/* Like text_escape(), but for output files, which are UTF-8 whatever the locale. */
void text_escape_utf8(struct buffer *out, struct bytes text);

/* The width of escaped text in terminal columns. */
size_t text_width(const char *escaped);

/* Appends escaped text, truncated with an ellipsis if it is wider than `width` columns. */
void text_fit(struct buffer *out, const char *escaped, size_t width);

/* Whether the locale shows UTF-8. */
bool text_is_utf8(void);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* `text` as one word of a shell's command, quoted if need be. The caller frees it. */
char *text_for_shell(const char *text);

/* Whether `text` can be a shell word without quoting. */
bool text_is_plain_word(const char *text);

/* What follows the last slash. */
const char *path_base(const char *path);

/* Finds the closest match for a misspelt `word`. Offer each candidate, then read `best`. */
struct suggestion {
	const char *word;
	const char *best; /* borrowed; NULL if none was near */
	size_t distance;
};

void suggestion_offer(struct suggestion *s, const char *candidate);

/* The edit distance between two strings. Swapping adjacent characters counts as one edit. */
size_t text_distance(const char *a, const char *b);
