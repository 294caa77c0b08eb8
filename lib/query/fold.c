#include "lib/query/fold.h"

#include <ctype.h>
#include <strings.h>

struct scan {
	const uint8_t *start, *at, *end;
};

static int peek(const struct scan *s, size_t ahead)
{
	return ahead < (size_t)(s->end - s->at) ? s->at[ahead] : 0;
}

static bool is_word(int c)
{
	return isalnum(c) || c == '_' || c == '$' || c >= 0x80;
}

static size_t run_of(const struct scan *s, size_t from, int (*is_member)(int))
{
	size_t length = 0;

	while (peek(s, from + length) < 0x80 && is_member(peek(s, from + length)))
		length++;
	return length;
}

/* The last byte before the scan position that is not a space, or 0. */
static int previous(const struct scan *s)
{
	for (const uint8_t *at = s->at; at > s->start; at--)
		if (!isspace(at[-1]))
			return at[-1];
	return 0;
}

/* An unterminated string was truncated by the label length limit, and still counts as a literal. */
static size_t quoted_length(const struct scan *s, size_t from, bool has_escapes)
{
	size_t left = s->end - s->at, i = from + 1;

	for (int quote = peek(s, from); i < left; i++) {
		if ((has_escapes && peek(s, i) == '\\') ||
		    (peek(s, i) == quote && peek(s, i + 1) == quote))
			i++;
		else if (peek(s, i) == quote)
			return i + 1;
	}
	return left;
}

static size_t uuid_length(const struct scan *s)
{
	static const uint8_t groups[] = { 8, 4, 4, 4, 12 };
	size_t at = 0;

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		if ((i && peek(s, at++) != '-') || run_of(s, at, isxdigit) != groups[i])
			return 0;
		at += groups[i];
	}
	return at;
}

/* A sign belongs to the number unless it follows an operand. */
static bool sign_is_unary(const struct scan *s)
{
	static const char *const keywords[] = { "select", "and",  "or",	  "between",
						"then",	  "else", "when", "limit" };
	const uint8_t *end = s->at, *word;

	if (!is_word(previous(s)))
		return !previous(s) || !strchr(")]'\"?", previous(s));
	while (isspace(end[-1]))
		end--;
	for (word = end; word > s->start && is_word(word[-1]);)
		word--;
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (strlen(keywords[i]) == (size_t)(end - word) &&
		    !strncasecmp((const char *)word, keywords[i], end - word))
			return true;
	return false;
}

static size_t number_length(const struct scan *s)
{
	size_t at = (peek(s, 0) == '-' || peek(s, 0) == '+') && sign_is_unary(s);
	size_t digits = run_of(s, at, isdigit);

	if (peek(s, at) == '0' && tolower(peek(s, at + 1)) == 'x')
		return at + 2 + run_of(s, at + 2, isxdigit);
	at += digits;
	if (peek(s, at) == '.' && isdigit(peek(s, at + 1)))
		at += 1 + run_of(s, at + 1, isdigit);
	else if (!digits)
		return 0;
	if (tolower(peek(s, at)) == 'e') {
		size_t sign = peek(s, at + 1) == '-' || peek(s, at + 1) == '+';
		size_t exponent = run_of(s, at + 1 + sign, isdigit);

		at += exponent ? 1 + sign + exponent : 0;
	}
	return at;
}

/*
 * In SQL, double quotes enclose an identifier. After = or : or in a list, they more likely enclose
 * a value, as in JSON.
 */
static bool is_double_quoted_value(const struct scan *s, const struct buffer *out)
{
	int after = peek(s, quoted_length(s, 0, true));

	if (after == '.' || after == ':')
		return false;
	return previous(s) == '=' || previous(s) == '[' ||
	       (previous(s) == ':' && s->at - s->start > 1 && s->at[-2] != ':') ||
	       (previous(s) == ',' && out->size > 2 && memchr(out->data + out->size - 3, '?', 3));
}

/* The length of the literal at the scan position, or 0. */
static size_t literal_length(const struct scan *s, const struct buffer *out)
{
	int c = peek(s, 0);

	if (c == '\'') /* but not the apostrophe of don't */
		return s->at > s->start && is_word(s->at[-1]) && is_word(peek(s, 1))
			       ? 0
			       : quoted_length(s, 0, false);
	if (c == '"')
		return is_double_quoted_value(s, out) ? quoted_length(s, 0, true) : 0;
	if (c && strchr("eExXbBnN", c) && peek(s, 1) == '\'')
		return quoted_length(s, 1, tolower(c) == 'e');

	size_t length = uuid_length(s) ?: number_length(s);

	return is_word(peek(s, length)) ? 0 : length;
}

/*
 * If the output before `end` is `item`, a comma and optional spaces, truncates it to the end of
 * `item` and returns true. Bytes before `floor` are never looked at.
 */
static bool continue_list(struct buffer *out, size_t floor, size_t end, const char *item)
{
	size_t length = strlen(item);
	int commas = 0;

	while (end > floor && (isspace(out->data[end - 1]) || out->data[end - 1] == ','))
		commas += out->data[--end] == ',';
	if (commas != 1 || end - floor < length ||
	    memcmp(out->data + end - length, item, length) != 0)
		return false;
	out->size = end;
	return true;
}

void fold_literals(struct buffer *out, struct bytes text)
{
	struct scan s = { text.data, text.data, (const uint8_t *)text.data + text.size };
	size_t floor = out->size;

	while (s.at < s.end) {
		size_t length = literal_length(&s, out);

		if (length) {
			if (!continue_list(out, floor, out->size, "?"))
				buffer_add_byte(out, '?');
			s.at += length;
			continue;
		}
		length = *s.at == '"' ? quoted_length(&s, 0, false) : 1;
		while (is_word(*s.at) && is_word(peek(&s, length)))
			length++;
		buffer_add(out, s.at, length);
		s.at += length;
		/* Rows of constants, as in VALUES (1, 2), (3, 4), are a list too. */
		if (out->size - floor >= 3 && !memcmp(out->data + out->size - 3, "(?)", 3))
			continue_list(out, floor, out->size - 3, "(?)");
	}
}
