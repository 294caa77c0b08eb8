/* RFC 4180 in UTF-8, with lines that end in a newline alone. */
#include "cmd/print/print.h"
#include "lib/base/text.h"

#include <inttypes.h>

/*
 * Appends one field, quoted if necessary. A field that a spreadsheet would evaluate as a formula
 * gets a leading apostrophe.
 */
static void csv_add_text(struct buffer *out, struct bytes text)
{
	const uint8_t *s = text.data;
	bool quoted = !text.size || memchr(s, '"', text.size) || memchr(s, ',', text.size) ||
		      memchr(s, ';', text.size) || memchr(s, '\n', text.size);

	if (quoted)
		buffer_add_byte(out, '"');
	if (text.size && s[0] && strchr("=+-@\n", s[0]))
		buffer_add_byte(out, '\'');
	for (size_t i = 0, length; i < text.size; i += length ?: 1) {
		uint32_t c = 0;

		length = utf8_decode((struct bytes){ s + i, text.size - i }, &c);
		if (c == '"')
			buffer_add_text(out, "\"\"");
		else if (c == '\n' || (c >= ' ' && c < 0x7f) || c >= 0xa0)
			buffer_add(out, s + i, length);
		else
			text_escape(out, (struct bytes){ s + i, length ?: 1 });
	}
	if (quoted)
		buffer_add_byte(out, '"');
}

void print_csv_text(FILE *out, struct bytes text)
{
	SCOPED(buffer_release) struct buffer field = { 0 };

	csv_add_text(&field, text);
	fputs(buffer_text(&field), out);
}

void print_csv_keys(FILE *out, const struct section *s, const struct row *row)
{
	SCOPED(buffer_release) struct buffer line = { 0 }, cell = { 0 };
	const key_list *keys = s->grouping.keys;

	csv_add_text(&line, bytes_of(row ? s->event->name : "event"));
	for (size_t key = 0; key < keys->count; key++, cell.size = 0) {
		buffer_add_byte(&line, ',');
		if (!row) {
			csv_add_text(&line, bytes_of(keys->items[key].name));
			continue;
		}

		struct value value = grouping_value(&s->grouping, row, key);

		value_format(value.kind == VALUE_TEXT ? &cell : &line, s->tables, &value);
		if (value.kind == VALUE_TEXT)
			csv_add_text(&line, buffer_bytes(&cell));
	}
	fputs(buffer_text(&line), out);
}

void print_csv_header(FILE *out, const struct section *s)
{
	print_csv_keys(out, s, NULL);
	fputs(",samples,self,total\n", out);
}

void print_csv_rows(FILE *out, const struct section *s)
{
	for (size_t i = 0; i < s->shown; i++) {
		const struct row *row = &s->grouping.rows.items[i];

		print_csv_keys(out, s, row);
		fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", row->self.samples,
			row->self.period, row->total.period);
	}
}
