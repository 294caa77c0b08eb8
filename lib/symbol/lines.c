#include "lib/symbol/lines.h"

#include <dwarf.h>

struct line_header {
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; /* standard_opcode_lengths, starting with opcode 1 */
};

struct line_machine {
	struct line_table *table;
	uint64_t code_start;
	struct line_row row;
	size_t first_row; /* of the current sequence */
	bool is_unordered;
};

static const struct line_row initial_row = { .file = 1, .line = 1 };

/* Leaves `c` on the program's first opcode, and ends it at the program's end. */
static bool read_header(struct cursor *c, struct line_header *out)
{
	uint64_t length = cursor_u32(c);
	size_t offset_size = length == UINT32_MAX ? 8 : 4;

	*c = cursor_of(cursor_bytes(c, offset_size == 8 ? cursor_u64(c) : length));

	uint16_t version = cursor_u16(c);

	if (version >= 5)
		cursor_u16(c); /* the sizes of an address and of a segment selector */

	struct cursor header = cursor_of(cursor_bytes(c, cursor_uint(c, offset_size)));

	out->instruction_size = cursor_u8(&header);
	if (version >= 4)
		cursor_u8(&header); /* operations per instruction, which is for VLIW machines */
	cursor_u8(&header);	    /* default_is_stmt */
	out->line_base = (int8_t)cursor_u8(&header);
	out->line_range = cursor_u8(&header);
	out->opcode_base = cursor_u8(&header);
	out->operand_counts = cursor_take(&header, MAX(out->opcode_base, 1) - 1, 1);
	return !header.overrun && version >= 2 && version <= 5 && out->line_range &&
	       out->opcode_base;
}

static uint64_t take_sleb128(struct cursor *c)
{
	size_t before = c->left;
	uint64_t value = cursor_varint(c);
	size_t bits = 7 * (before - c->left);

	return bits && bits < 64 && (value >> (bits - 1) & 1) ? value | UINT64_MAX << bits : value;
}

/* Of several rows at one address, the last describes the instruction. */
static void add_row(struct line_machine *m)
{
	struct line_table *table = m->table;

	if (table->rows.count > m->first_row) {
		m->is_unordered |= m->row.elf_addr < vec_last(&table->rows).elf_addr;
		table->rows.count -= m->row.elf_addr == vec_last(&table->rows).elf_addr;
	}
	vec_push(&table->rows, m->row);
}

static void end_sequence(struct line_machine *m)
{
	struct line_table *table = m->table;
	size_t count = table->rows.count - m->first_row;
	uint64_t start = count ? table->rows.items[m->first_row].elf_addr : 0;

	/* Discarded code that a linker has moved to address -1 wraps around, and is unordered. */
	if (count && !m->is_unordered && start >= m->code_start && start < m->row.elf_addr)
		vec_push(&table->sequences,
			 (struct line_sequence){ start, m->row.elf_addr, m->first_row, count });
	else
		table->rows.count = m->first_row;
	m->first_row = table->rows.count;
	m->row = initial_row;
	m->is_unordered = false;
}

static void run_extended_opcode(struct line_machine *m, struct bytes operation)
{
	struct cursor c = cursor_of(operation);
	uint8_t opcode = cursor_u8(&c);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(m);
	else if (opcode == DW_LNE_set_address && c.left && c.left <= sizeof(uint64_t))
		m->row.elf_addr = cursor_uint(&c, c.left);
}

static void run_opcode(struct line_machine *m, const struct line_header *h, struct cursor *c)
{
	uint8_t opcode = cursor_u8(c);

	if (opcode >= h->opcode_base) {
		opcode -= h->opcode_base;
		m->row.elf_addr += opcode / h->line_range * h->instruction_size;
		m->row.line += h->line_base + opcode % h->line_range;
		add_row(m);
		return;
	}
	switch (opcode) {
	case 0:
		run_extended_opcode(m, cursor_blob(c));
		break;
	case DW_LNS_copy:
		add_row(m);
		break;
	case DW_LNS_advance_pc:
		m->row.elf_addr += cursor_varint(c) * h->instruction_size;
		break;
	case DW_LNS_advance_line:
		m->row.line += take_sleb128(c);
		break;
	case DW_LNS_set_file:
		m->row.file = cursor_varint(c);
		break;
	case DW_LNS_const_add_pc:
		m->row.elf_addr +=
			(UINT8_MAX - h->opcode_base) / h->line_range * h->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		m->row.elf_addr += cursor_u16(c);
		break;
	default:
		for (int i = 0; i < h->operand_counts[opcode - 1]; i++)
			cursor_varint(c);
	}
}

void line_table_read(struct line_table *table, struct bytes program, uint64_t code_start)
{
	struct line_machine machine = { .table = table,
					.code_start = code_start,
					.row = initial_row };
	struct cursor c = cursor_of(program);
	struct line_header header;

	if (!read_header(&c, &header))
		return;
	while (cursor_more(&c))
		run_opcode(&machine, &header, &c);
	vec_sort_by_key(&table->sequences);
}

void line_table_release(struct line_table *table)
{
	vec_release(&table->sequences);
	vec_release(&table->rows);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t elf_addr)
{
	const struct line_sequence *sequence = vec_floor(&table->sequences, elf_addr);

	if (!sequence || elf_addr >= sequence->end)
		return NULL;

	const struct line_row *rows = table->rows.items + sequence->first_row;

	return rows + sorted_rank(rows, sequence->row_count, sizeof(*rows), elf_addr) - 1;
}
