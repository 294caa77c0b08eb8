#include "lib/file/late_names.h"

enum {
	FULL_SECTION = 4 << 20
};

size_t late_encode(struct buffer *out, const struct late_program *program, size_t first)
{
	const struct jit_table *table = &program->table;

	buffer_add_varint(out, program->pid);
	buffer_add_varint(out, program->since_ns);
	for (; first < table->symbols.count && out->size < FULL_SECTION; first++) {
		const struct jit_symbol *symbol = &table->symbols.items[first];

		buffer_add_varint(out, symbol->start);
		buffer_add_varint(out, symbol->size);
		buffer_add_varint(out, symbol->time_ns);
		buffer_add_blob(out, jit_symbol_name(table, symbol));
		buffer_add_blob(out, interner_get(&table->names, symbol->lines));
	}
	return first;
}

void late_decode(struct cursor *c, struct late_names *late, bool has_lines)
{
	uint32_t pid = cursor_varint(c);
	struct jit_table *table = late_names_table(late, pid, cursor_varint(c));

	while (cursor_more(c)) {
		uint64_t start = cursor_varint(c), size = cursor_varint(c),
			 time_ns = cursor_varint(c);
		struct bytes name = cursor_blob(c),
			     lines = has_lines ? cursor_blob(c) : bytes_of("");

		jit_table_add_described(table, start, size, time_ns, name, lines, bytes_of(""));
	}
}
