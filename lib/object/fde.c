#include "lib/object/fde.h"

#include <dwarf.h>

enum {
	PAIR_SIZE = 8
};

static bool load_search_table(struct fde_index *index, const struct elf_file *file)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);

	if (!segment)
		return false;

	struct cursor c = cursor_of(elf_file_bytes_at(file, segment->p_vaddr));
	uint8_t version = cursor_u8(&c), pointer_encoding = cursor_u8(&c);
	uint8_t count_encoding = cursor_u8(&c), table_encoding = cursor_u8(&c);

	/* Only this encoding is supported, which is the one that every linker writes. */
	if (version != 1 || (pointer_encoding & 7) != DW_EH_PE_udata4 ||
	    count_encoding != DW_EH_PE_udata4 ||
	    table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	cursor_u32(&c);
	index->table = cursor_bytes(&c, (uint64_t)cursor_u32(&c) * PAIR_SIZE);
	index->header_addr = segment->p_vaddr;
	index->table_addr = segment->p_vaddr + 12;
	return index->table.size;
}

/*
 * Reads the address range of the FDE at `addr`, assuming the DW_EH_PE_pcrel | DW_EH_PE_sdata4
 * encoding that compilers use; callers validate the result. A CIE gives an empty range. Returns the
 * entry's size, or 0 at the end of the section.
 */
static uint64_t read_entry(const struct elf_file *file, uint64_t addr, struct code_range *out)
{
	struct cursor c = cursor_of(elf_file_bytes_at(file, addr));
	uint32_t length = cursor_u32(&c);
	bool is_cie = !cursor_u32(&c);

	out->start = addr + 8 + cursor_int(&c, 4);
	out->end = out->start + cursor_u32(&c);
	if (is_cie)
		out->end = out->start;
	return c.overrun || !length || length == UINT32_MAX ? 0 : 4 + (uint64_t)length;
}

void fde_index_init(struct fde_index *index, const struct elf_file *file)
{
	GElf_Shdr section;
	struct code_range range;

	*index = (struct fde_index){ 0 };
	if (load_search_table(index, file) || !elf_file_section(file, ".eh_frame", &section))
		return;
	for (uint64_t at = 0, size;
	     at < section.sh_size && (size = read_entry(file, section.sh_addr + at, &range));
	     at += size)
		if (range.end > range.start &&
		    elf_file_bytes_at(file, range.start).size >= range.end - range.start)
			vec_push(&index->ranges, range);
	vec_sort_by_key(&index->ranges);
}

void fde_index_release(struct fde_index *index)
{
	vec_release(&index->ranges);
}

static uint64_t table_address(const struct fde_index *index, size_t pair, size_t half)
{
	int32_t offset;

	memcpy(&offset, (const char *)index->table.data + pair * PAIR_SIZE + half * 4, 4);
	return index->header_addr + offset;
}

bool fde_index_find(const struct fde_index *index, const struct elf_file *file, uint64_t elf_addr,
		    struct code_range *out)
{
	const struct code_range *range = vec_floor(&index->ranges, elf_addr);
	size_t low = 0, high = index->table.size / PAIR_SIZE;

	if (range) {
		*out = *range;
		return elf_addr < range->end;
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table_address(index, middle, 0) <= elf_addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_entry(file, table_address(index, low - 1, 1), out) &&
	       out->start == table_address(index, low - 1, 0) && elf_addr < out->end;
}

struct code_range fde_index_largest_gap(const struct fde_index *index, const struct elf_file *file)
{
	size_t count = index->table.size / PAIR_SIZE, best = 0;
	uint64_t widest = 0;
	struct code_range before;

	for (size_t i = 1; i < count; i++) {
		uint64_t distance = table_address(index, i, 0) - table_address(index, i - 1, 0);

		if (distance > widest &&
		    read_entry(file, table_address(index, i - 1, 1), &before) &&
		    distance - (before.end - before.start) > widest) {
			widest = distance - (before.end - before.start);
			best = i;
		}
	}
	if (!best)
		return (struct code_range){ 0 };
	return (struct code_range){ table_address(index, best, 0) - widest,
				    table_address(index, best, 0) };
}
