#include "lib/runtime/python/lines.h"

static void add_line(line_table *out, uint64_t position, uint32_t line)
{
	if (!out->count || vec_last(out).line != line)
		vec_push(out, (struct code_line){ position, line });
}

/* 3.9's co_lnotab: pairs of how far to advance, and how the line then changes. */
static void decode_lnotab(struct cursor c, uint32_t line, line_table *out)
{
	uint64_t position = 0;

	add_line(out, 0, line);
	while (c.left >= 2) {
		position += cursor_u8(&c);
		line += cursor_int(&c, 1);
		add_line(out, position, line);
	}
}

/* 3.10's co_linetable: pairs of a range's size, and how the line changes at its start. */
static void decode_ranges(struct cursor c, uint32_t line, line_table *out)
{
	enum {
		NO_LINE = -128
	};

	for (uint64_t position = 0; c.left >= 2;) {
		uint8_t size = cursor_u8(&c);
		int64_t change = cursor_int(&c, 1);

		line += change == NO_LINE ? 0 : change;
		if (size)
			add_line(out, position, change == NO_LINE ? 0 : line);
		position += size;
	}
}

/* Six bits a byte, lowest first, with the sign in the lowest bit of all. */
static uint32_t take_signed(struct cursor *c)
{
	uint32_t value = 0;

	for (unsigned int shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_u8(c);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/*
 * From 3.11 on: entries for 1 to 8 two-byte instructions. Only an entry's first byte has its top
 * bit set, so the columns that follow the line can be skipped unread.
 */
static void decode_locations(struct cursor c, uint32_t line, line_table *out)
{
	enum {
		ONE_LINE = 10, /* and the next two forms: the line grows by 0, 1 or 2 */
		NO_COLUMNS = 13,
		LONG = 14,
		NO_LOCATION = 15,
	};

	for (uint64_t position = 0; cursor_more(&c);) {
		uint8_t byte = cursor_u8(&c), form = byte >> 3 & 15;

		if (!(byte & 0x80))
			continue;
		if (form == NO_COLUMNS || form == LONG)
			line += take_signed(&c);
		else if (form > ONE_LINE && form < NO_COLUMNS)
			line += form - ONE_LINE;
		add_line(out, position, form == NO_LOCATION ? 0 : line);
		position += 2 * ((byte & 7) + 1);
	}
}

void python_decode_lines(const struct code_fields *code, line_table *out)
{
	(code->flags == 9 ? decode_lnotab
	 : code->flags == 10
		 ? decode_ranges
		 : decode_locations)(cursor_of(code->fields[FIELD_LINES]), code->first_line, out);
}
