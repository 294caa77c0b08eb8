#include "lib/base/json.h"

#include "lib/base/text.h"

#include <inttypes.h>
#include <math.h>

void json_release(struct json *j)
{
	buffer_release(&j->text);
}

static struct buffer *begin_value(struct json *j)
{
	if (j->after_value)
		buffer_add(&j->text, ", ", 2);
	j->after_value = true;
	return &j->text;
}

void json_open(struct json *j, char bracket)
{
	buffer_add_byte(begin_value(j), bracket);
	j->after_value = false;
}

void json_close(struct json *j, char bracket)
{
	buffer_add_byte(&j->text, bracket);
	j->after_value = true;
}

struct json *json_key_bytes(struct json *j, struct bytes key)
{
	json_bytes(j, key);
	buffer_add(&j->text, ": ", 2);
	j->after_value = false;
	return j;
}

struct json *json_key(struct json *j, const char *key)
{
	return json_key_bytes(j, bytes_of(key));
}

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Appends the first character of `text`, which is not plain, and returns its length. */
static size_t add_special(struct buffer *out, struct bytes text)
{
	uint32_t c = 0xfffd;
	size_t length = utf8_decode(text, &c);

	if (c == '"' || c == '\\')
		buffer_printf(out, "\\%c", c);
	else if (c == '\n')
		buffer_add_text(out, "\\n");
	else if (!length || c < 0xa0 || c == 0x2028 || c == 0x2029)
		buffer_printf(out, "\\u%04x", c);
	else
		buffer_add(out, text.data, length);
	return length ?: 1;
}

void json_bytes(struct json *j, struct bytes text)
{
	struct buffer *out = begin_value(j);
	const uint8_t *s = text.data;

	buffer_add_byte(out, '"');
	for (size_t i = 0; i < text.size;) {
		size_t start = i;

		while (i < text.size && is_plain(s[i]))
			i++;
		buffer_add(out, s + start, i - start);
		if (i < text.size)
			i += add_special(out, (struct bytes){ s + i, text.size - i });
	}
	buffer_add_byte(out, '"');
}

void json_string(struct json *j, const char *text)
{
	if (text)
		json_bytes(j, bytes_of(text));
	else
		json_null(j);
}

void json_hex(struct json *j, uint64_t value)
{
	buffer_printf(begin_value(j), "\"0x%" PRIx64 "\"", value);
}

void json_uint(struct json *j, uint64_t value)
{
	buffer_printf(begin_value(j), "%" PRIu64, value);
}

void json_int(struct json *j, int64_t value)
{
	buffer_printf(begin_value(j), "%" PRId64, value);
}

void json_double(struct json *j, double value)
{
	buffer_printf(begin_value(j), isfinite(value) ? "%.17g" : "\"%g\"", value);
}

void json_bool(struct json *j, bool value)
{
	buffer_add_text(begin_value(j), value ? "true" : "false");
}

void json_null(struct json *j)
{
	buffer_add_text(begin_value(j), "null");
}

void json_flush(struct json *j, FILE *out)
{
	fwrite(buffer_bytes(&j->text).data, 1, j->text.size, out);
	j->text.size = 0;
}

void json_end_line(struct json *j, FILE *out)
{
	buffer_add_byte(&j->text, '\n');
	j->after_value = false;
	json_flush(j, out);
}
