#include "lib/base/text.h"

#include <ctype.h>
#include <langinfo.h>
#include <wchar.h>

static size_t utf8_length(uint8_t lead)
{
	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4)
		return 0;
	return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

size_t utf8_decode(struct bytes text, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *s = text.data;
	size_t length = text.size ? utf8_length(s[0]) : 0;

	if (!length || length > text.size)
		return 0;

	uint32_t c = length == 1 ? s[0] : s[0] & (0xff >> (length + 1));

	for (size_t i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (s[i] & 0x3f);
	}
	if (c < smallest[length] || c > 0x10ffff || (c >= 0xd800 && c < 0xe000))
		return 0;
	*code_point = c;
	return length;
}

struct bytes utf8_trim(struct bytes text)
{
	const uint8_t *s = text.data;

	for (size_t back = 1; back <= 3 && back <= text.size; back++) {
		uint8_t byte = s[text.size - back];

		if ((byte & 0xc0) == 0x80)
			continue;
		if (utf8_length(byte) > back)
			text.size -= back;
		break;
	}
	return text;
}

bool text_is_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

static bool is_shown(uint32_t c, bool in_any_locale)
{
	if (c < 0x80)
		return c >= ' ' && c != 0x7f;
	/* Unicode bidirectional controls would reorder the neighbouring columns. */
	if ((c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069))
		return false;
	if (in_any_locale)
		return c >= 0xa0 && c != 0x2028 && c != 0x2029;
	return text_is_utf8() && wcwidth((wchar_t)c) >= 0;
}

static void escape(struct buffer *out, struct bytes text, bool in_any_locale)
{
	const uint8_t *s = text.data;

	for (size_t i = 0, length; i < text.size; i += length ?: 1) {
		uint32_t c = 0;

		length = utf8_decode((struct bytes){ s + i, text.size - i }, &c);
		if (length && is_shown(c, in_any_locale))
			buffer_add(out, s + i, length);
		else if (s[i] == '\n' || s[i] == '\t' || s[i] == '\r')
			buffer_add_text(out, s[i] == '\n' ? "\\n" : s[i] == '\t' ? "\\t" : "\\r");
		else if (length > 1)
			buffer_printf(out, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
		else
			buffer_printf(out, "\\x%02x", s[i]);
	}
}

void text_escape(struct buffer *out, struct bytes text)
{
	escape(out, text, false);
}

void text_escape_utf8(struct buffer *out, struct bytes text)
{
	escape(out, text, true);
}

/* The width of the longest prefix that fits in `limit` columns. Sets `*size` to its byte length. */
static size_t measure(const char *text, size_t limit, size_t *size)
{
	size_t total = strlen(text), width = 0, at = 0;

	while (at < total) {
		uint32_t c = 0;
		size_t length = utf8_decode((struct bytes){ text + at, total - at }, &c);
		int columns = c < 0x80 ? 1 : wcwidth((wchar_t)c);

		if (width + MAX(columns, 0) > limit)
			break;
		width += MAX(columns, 0);
		at += length ?: 1;
	}
	*size = at;
	return width;
}

size_t text_width(const char *escaped)
{
	size_t size;

	return measure(escaped, SIZE_MAX, &size);
}

void text_fit(struct buffer *out, const char *escaped, size_t width)
{
	const char *mark = text_is_utf8() ? "…" : "..";
	size_t size;

	measure(escaped, width, &size);
	if (!escaped[size] || width <= text_width(mark)) {
		buffer_add(out, escaped, size);
		return;
	}
	measure(escaped, width - text_width(mark), &size);
	buffer_add(out, escaped, size);
	buffer_add_text(out, mark);
}

bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = 0;
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool text_is_plain_word(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";

	return *text && !text[strspn(text, plain)];
}

char *text_for_shell(const char *text)
{
	SCOPED(buffer_release) struct buffer inner = { 0 };

	if (text_is_plain_word(text))
		return xstrdup(text);
	for (; *text; text++)
		buffer_add(&inner, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
	return xasprintf("'%s'", buffer_text(&inner));
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

size_t text_distance(const char *a, const char *b)
{
	size_t columns = strlen(b) + 1, i;
	SCOPED(drop_memory) size_t *rows = xcalloc(3 * columns, sizeof(*rows));

	for (size_t j = 0; j < columns; j++)
		rows[j] = j;
	for (i = 1; a[i - 1]; i++) {
		size_t *row = rows + i % 3 * columns;
		const size_t *above = rows + (i + 2) % 3 * columns;
		const size_t *two_above = rows + (i + 1) % 3 * columns;

		row[0] = i;
		for (size_t j = 1; j < columns; j++) {
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
				     above[j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[(i - 1) % 3 * columns + columns - 1];
}

void suggestion_offer(struct suggestion *s, const char *candidate)
{
	size_t distance = text_distance(s->word, candidate);

	if (distance <= (strlen(s->word) + 1) / 3 && (!s->best || distance < s->distance)) {
		s->best = candidate;
		s->distance = distance;
	}
}
