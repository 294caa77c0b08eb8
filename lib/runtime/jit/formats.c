#include "lib/runtime/jit/formats.h"

#include "lib/base/buffer.h"

#include <ctype.h>
#include <zlib.h>

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_HAS_CYCLE_TIMES = 1,
	DUMP_RECORD_HEADER_SIZE = 16,
	DUMP_LOAD = 0,
	DUMP_MOVE = 1,
	DUMP_LINES = 2,
	DUMP_UNWIND = 4,
};

/* Reads a hexadecimal number, which the JVM writes with 0x, and the space after it. */
static uint64_t take_hex(struct cursor *c)
{
	uint64_t value = 0;

	if (c->left > 2 && !memcmp(c->pos, "0x", 2))
		cursor_take(c, 2, 1);
	for (uint8_t digit; (digit = cursor_u8(c)) != ' ' && !c->overrun;) {
		c->overrun = !isxdigit(digit) || value >> 60;
		value = value << 4 | (isdigit(digit) ? digit - '0' : (digit | 0x20) - 'a' + 10);
	}
	return value;
}

size_t jit_map_parse(struct jit_table *table, struct bytes text, uint64_t time_ns)
{
	struct cursor c = cursor_of(text);

	for (const uint8_t *end; c.left && (end = memchr(c.pos, '\n', c.left));) {
		struct cursor line = cursor_of(cursor_bytes(&c, end - c.pos));
		uint64_t start = take_hex(&line), size = take_hex(&line);

		jit_table_add(table, start, size, time_ns, cursor_bytes(&line, line.left));
		cursor_u8(&c);
	}
	return text.size - c.left;
}

void jit_dump_release(struct jit_dump *dump)
{
	buffer_release(&dump->lines);
	buffer_release(&dump->eh_frame);
}

/* Converts the record to a line table: see struct jit_line. */
static void take_lines(struct jit_dump *dump, struct cursor *c)
{
	SCOPED(drop_vec) VEC(struct jit_line) lines = { 0 };
	SCOPED(buffer_release) struct buffer files = { 0 };
	const char *last_file = "\xff";
	uint32_t file_at = 0;

	dump->lines_addr = cursor_u64(c);
	for (uint64_t count = cursor_u64(c); count && cursor_more(c); count--) {
		uint64_t offset = cursor_u64(c) - dump->line_bias - dump->lines_addr;
		uint32_t line = cursor_u32(c);

		cursor_u32(c); /* a column or a discriminator */

		/* The name "\xff" stands for the previous one. */
		const char *file = cursor_string(c);

		if (strcmp(file, "\xff") != 0 && strcmp(file, last_file) != 0) {
			last_file = file;
			file_at = files.size;
			buffer_add(&files, file, strlen(file) + 1);
		}
		if (!c->overrun && offset <= UINT32_MAX &&
		    (!lines.count || offset >= vec_last(&lines).offset))
			vec_push(&lines, (struct jit_line){ offset, line, file_at });
	}
	dump->lines.size = 0;
	if (!lines.count)
		return;
	buffer_add_uint(&dump->lines, lines.count, sizeof(uint32_t));
	buffer_add(&dump->lines, lines.items, lines.count * sizeof(*lines.items));
	buffer_add(&dump->lines, buffer_bytes(&files).data, files.size);
}

/* The data is .eh_frame and then .eh_frame_hdr, though the specification has the reverse. */
static void take_unwind_table(struct jit_dump *dump, struct cursor *c)
{
	uint64_t size = cursor_u64(c), header_size = cursor_u64(c);

	cursor_u64(c); /* how much of it is mapped */

	struct bytes eh_frame = cursor_bytes(c, size - header_size);

	dump->eh_frame.size = 0;
	buffer_add(&dump->eh_frame, eh_frame.data, eh_frame.size);
}

static void take_code(struct jit_dump *dump, struct jit_table *table, uint32_t kind,
		      uint64_t time_ns, struct cursor *c)
{
	cursor_take(c, 2, sizeof(uint64_t)); /* pid and tid, and vma, which repeats the address */

	uint64_t old_start = kind == DUMP_MOVE ? cursor_u64(c) : 0;
	uint64_t start = cursor_u64(c), size = cursor_u64(c);
	const struct jit_symbol *moved =
		old_start ? jit_table_find(table, old_start, time_ns) : NULL;

	cursor_u64(c); /* code_index */
	if (kind == DUMP_LOAD) {
		jit_table_add_described(table, start, size, time_ns, bytes_of(cursor_string(c)),
					dump->lines_addr == start ? buffer_bytes(&dump->lines)
								  : bytes_of(""),
					buffer_bytes(&dump->eh_frame));
		dump->lines.size = dump->eh_frame.size = 0;
	} else if (moved && !c->overrun) {
		jit_table_add_described(table, start, size, time_ns, jit_symbol_name(table, moved),
					interner_get(&table->names, moved->lines),
					interner_get(&table->names, moved->eh_frame));
	}
}

static void take_dump_header(struct jit_dump *dump, struct cursor *c)
{
	struct cursor header = *c;
	uint32_t magic = cursor_u32(&header);

	cursor_u32(&header); /* the version */

	uint32_t size = cursor_u32(&header);

	cursor_take(&header, 5, sizeof(uint32_t)); /* the machine, padding, pid and time */

	uint64_t flags = cursor_u64(&header);

	if (header.overrun || (magic == DUMP_MAGIC && size > c->left))
		return;
	dump->has_header = true;
	dump->has_our_clock &= !(flags & DUMP_HAS_CYCLE_TIMES);
	dump->is_broken =
		magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE || !cursor_take(c, size, 1);
}

size_t jit_dump_parse(struct jit_dump *dump, struct jit_table *table, struct bytes bytes)
{
	struct cursor c = cursor_of(bytes);

	if (!dump->has_header)
		take_dump_header(dump, &c);
	while (dump->has_header && !dump->is_broken) {
		struct cursor next = c;
		uint32_t kind = cursor_u32(&next), size = cursor_u32(&next);
		uint64_t time_ns = cursor_u64(&next);

		dump->is_broken = !next.overrun && size < DUMP_RECORD_HEADER_SIZE;

		struct cursor body = cursor_of(cursor_bytes(&next, size - DUMP_RECORD_HEADER_SIZE));

		if (next.overrun)
			break;
		if (kind == DUMP_LINES)
			take_lines(dump, &body);
		else if (kind == DUMP_UNWIND)
			take_unwind_table(dump, &body);
		else if (kind <= DUMP_MOVE)
			take_code(dump, table, kind,
				  dump->has_our_clock ? time_ns - dump->clock_offset_ns : 0, &body);
		c = next;
	}
	return dump->is_broken ? bytes.size : bytes.size - c.left;
}
