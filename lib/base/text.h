/* Text from a target is any bytes. These make it safe to show, and measure it. */
#pragma once

#include "lib/base/buffer.h"

/* The length of the UTF-8 character that `text` starts with, or 0 if it is not valid. */
size_t utf8_decode(struct bytes text, uint32_t *code_point);

/* `text` without the start of a multi-byte character that its end cuts through. */
struct bytes utf8_trim(struct bytes text);

/*
 * Appends `text` as a terminal may see it: control characters, invalid bytes, and in a locale
 * other than UTF-8 all that is not ASCII, become escapes such as \n or \x1b.
 */
void text_escape(struct buffer *out, struct bytes text);

/* The same for files, which are UTF-8 whatever the locale. */
void text_escape_utf8(struct buffer *out, struct bytes text);

/* Columns that escaped text takes. */
size_t text_width(const char *escaped);

/* Appends escaped text, cut to at most `width` columns with a mark if it is longer. */
void text_fit(struct buffer *out, const char *escaped, size_t width);

/* Whether the locale shows UTF-8. */
bool text_is_utf8(void);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* `text` as one word of a shell's command, quoted if need be. The caller frees it. */
char *text_for_shell(const char *text);

/* Whether no shell would give any of its characters a meaning. */
bool text_is_plain_word(const char *text);

/* What follows the last slash. */
const char *path_base(const char *path);

/* Finds what a misspelt word was meant to be. Offer it each candidate, then read `best`. */
struct suggestion {
	const char *word;
	const char *best; /* borrowed; NULL if none was near */
	size_t distance;
};

void suggestion_offer(struct suggestion *s, const char *candidate);

/* The number of edits, a swap of neighbours being one, that turn `a` into `b`. */
size_t text_distance(const char *a, const char *b);
