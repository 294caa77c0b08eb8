/*
 * The table starts with a header (pcHeader) of offsets to its parts. The sorted functab leads from
 * an address to a function's _func record. The record points to pc-value streams of (value delta,
 * pc delta) pairs, which give the frame size, file, line and innermost inlined call at each
 * instruction.
 *
 * Two base addresses, `text` and `gofunc`, are not in the table but in the runtime's `moduledata`.
 * That struct is found by its first member, a pointer to the table. Go releases move its later
 * members without changing the table's magic number, so both addresses are validated against the
 * table before use.
 */
#include "lib/object/gotable.h"

#include "lib/object/relocation.h"

enum {
	MODULE_MIN_PC_WORD = 20,
	MODULE_MAX_PC_WORD = 21,
	MODULE_TEXT_WORD = 22,
	MODULE_LAST_SEARCHED_WORD = 63,
	CHECKED_FUNCTIONS = 32,
	CHECKED_CALLS = 8, /* in each checked function */
	INLINE_INDEX_STREAM = 2,
	INLINE_TREE_DATA = 3,
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
};

struct go_format {
	uint32_t magic;
	uint8_t address_size; /* 8: whole addresses; 4: offsets from a base */
	uint8_t types_word;   /* word index of moduledata.types; `gofunc` comes later */
	bool has_start_line;
	uint8_t call_size, call_name_at; /* sizeof(inlinedCall), and the offset of its name field */
};

static const struct go_format formats[] = {
	{ 0xfffffffa, 8, 35, false, 20, 12 }, /* 1.16 and 1.17 */
	{ 0xfffffff0, 4, 35, false, 20, 12 }, /* 1.18 and 1.19 */
	{ 0xfffffff1, 4, 37, true, 16, 4 },   /* from 1.20 */
};

static struct cursor cursor_at(struct bytes bytes, uint64_t offset)
{
	struct cursor c = cursor_of(bytes);

	cursor_take(&c, offset, 1);
	return c;
}

static const char *string_at(struct bytes strings, uint32_t offset)
{
	struct cursor c = cursor_at(strings, offset);

	return cursor_string(&c);
}

uint64_t go_table_pointer_at(const struct go_table *table, uint64_t elf_addr)
{
	struct cursor c = cursor_of(elf_file_bytes_at(table->file, elf_addr));

	return map_get(&table->relocated, elf_addr) ?: cursor_u64(&c);
}

static struct bytes take_part(struct cursor *header, struct bytes whole)
{
	struct cursor c = cursor_at(whole, cursor_u64(header));

	header->overrun |= c.overrun;
	return cursor_bytes(&c, c.left);
}

static bool read_header(struct go_table *table, struct bytes whole)
{
	struct cursor c = cursor_of(whole);
	uint32_t magic = cursor_u32(&c);
	const struct go_format *format = formats;

	while (format->magic != magic)
		if (++format == formats + ARRAY_SIZE(formats))
			return false;

	uint16_t padding = cursor_u16(&c);

	table->format = format;
	table->instruction_unit = cursor_u8(&c);
	if (padding || (table->instruction_unit != 1 && table->instruction_unit != 4) ||
	    cursor_u8(&c) != sizeof(uint64_t))
		return false;
	table->function_count = cursor_u64(&c);
	cursor_take(&c, format->address_size == 8 ? 1 : 2, sizeof(uint64_t));
	table->names = take_part(&c, whole);
	table->units = take_part(&c, whole);
	table->files = take_part(&c, whole);
	table->values = take_part(&c, whole);
	table->functions = take_part(&c, whole);
	return !c.overrun && table->function_count &&
	       table->function_count < table->functions.size / 2 / format->address_size;
}

/* The functab holds (entry address, _func offset) pairs, followed by the end address. */
static uint64_t index_word(const struct go_table *table, uint64_t position)
{
	struct cursor c = cursor_at(table->functions, position * table->format->address_size);

	return cursor_uint(&c, table->format->address_size);
}

static uint64_t function_start(const struct go_table *table, uint64_t number)
{
	uint64_t word = index_word(table, 2 * number);

	if (table->format->address_size == 4)
		return table->text_addr + word;
	return word ?: go_table_pointer_at(table, table->functions_addr + 16 * number);
}

/* Returns the address of FUNCDATA_InlTree, or 0. `c` is at the function's `count` funcdata. */
static uint64_t inline_tree_addr(const struct go_table *table, struct cursor c, uint8_t count)
{
	if (count <= INLINE_TREE_DATA || c.overrun || table->problem)
		return 0;
	if (table->format->address_size == 8) {
		uint64_t addr = table->functions_addr + (table->functions.size - c.left);

		return go_table_pointer_at(table, addr + -addr % 8 + 8 * INLINE_TREE_DATA);
	}
	cursor_take(&c, INLINE_TREE_DATA, sizeof(uint32_t));

	uint32_t offset = cursor_u32(&c);

	return c.overrun || offset == UINT32_MAX ? 0 : table->function_data_addr + offset;
}

static bool read_function(const struct go_table *table, uint64_t number, struct go_function *out)
{
	struct cursor c = cursor_at(table->functions, index_word(table, 2 * number + 1));

	out->range = (struct code_range){ function_start(table, number),
					  function_start(table, number + 1) };
	cursor_take(&c, 1, table->format->address_size);
	out->name = string_at(table->names, cursor_u32(&c));
	cursor_take(&c, 2, sizeof(uint32_t)); /* _func.args and _func.deferreturn */
	out->frame_sizes = cursor_u32(&c);
	out->files = cursor_u32(&c);
	out->lines = cursor_u32(&c);

	uint32_t stream_count = cursor_u32(&c);

	out->first_file = cursor_u32(&c);
	cursor_take(&c, table->format->has_start_line, sizeof(uint32_t));

	uint8_t role = cursor_u8(&c), flags = cursor_u8(&c), data_count = cursor_u16(&c) >> 8;
	struct cursor streams = cursor_at(cursor_bytes(&c, stream_count * sizeof(uint32_t)),
					  INLINE_INDEX_STREAM * sizeof(uint32_t));

	out->is_special = role;
	out->is_outermost = flags & FLAG_TOP_FRAME;
	out->switches_stacks = flags & FLAG_WRITES_SP;
	out->inline_indexes = cursor_u32(&streams);
	out->inline_tree_addr = inline_tree_addr(table, c, data_count);
	return !c.overrun;
}

/* The value of a pc-value stream at an address, or -1. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t stream, uint64_t elf_addr)
{
	struct cursor c = cursor_at(table->values, stream);
	uint64_t addr = function->range.start;
	uint32_t value = -1;

	for (bool first = true; stream && cursor_more(&c); first = false) {
		int64_t change = cursor_zigzag(&c);

		if (!change && !first)
			break;
		value += change;
		addr += cursor_varint(&c) * table->instruction_unit;
		if (elf_addr < addr)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_addr)
{
	return value_at(table, function, function->frame_sizes, elf_addr);
}

bool go_table_find(const struct go_table *table, uint64_t elf_addr, struct go_function *out)
{
	uint64_t low = 0, high = table->function_count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (function_start(table, middle) <= elf_addr)
			low = middle + 1;
		else
			high = middle;
	}
	/* C code that Go's own linker placed among the functions has no frame sizes. */
	return low && read_function(table, low - 1, out) && elf_addr >= out->range.start &&
	       elf_addr < out->range.end && go_frame_size(table, out, elf_addr) >= 0;
}

bool go_table_find_named(const struct go_table *table, const char *name, struct go_function *out)
{
	for (uint64_t number = 0; number < table->function_count; number++)
		if (read_function(table, number, out) && !strcmp(out->name, name))
			return true;
	return false;
}

bool go_table_at(const struct go_table *table, uint64_t number, struct go_function *out)
{
	return number < table->function_count && read_function(table, number, out);
}

uint32_t go_inlined_count(const struct go_table *table, const struct go_function *function)
{
	struct cursor c = cursor_at(table->values, function->inline_indexes);
	uint32_t count = 0, highest = 0;

	for (bool first = true; function->inline_indexes && cursor_more(&c); first = false) {
		int64_t change = cursor_zigzag(&c);

		if (!change && !first)
			break;
		count += change;
		highest = MAX(highest, count);
		cursor_varint(&c);
	}
	return MIN(highest, function->range.end - function->range.start);
}

/* Returns a cursor at the name field of the inlinedCall record with index `call`. */
static struct cursor inlined_call(const struct go_table *table, const struct go_function *function,
				  uint32_t call)
{
	return cursor_at(elf_file_bytes_at(table->file, function->inline_tree_addr),
			 (uint64_t)call * table->format->call_size + table->format->call_name_at);
}

const char *go_inlined_name(const struct go_table *table, const struct go_function *function,
			    uint32_t call)
{
	struct cursor c = inlined_call(table, function, call);
	const char *name = string_at(table->names, cursor_u32(&c));

	return c.overrun || !function->inline_tree_addr ? NULL : name;
}

static const char *file_at(const struct go_table *table, const struct go_function *function,
			   uint64_t elf_addr)
{
	int32_t number = value_at(table, function, function->files, elf_addr);
	struct cursor c = cursor_at(table->units,
				    ((uint64_t)function->first_file + number) * sizeof(uint32_t));
	const char *name = string_at(table->files, cursor_u32(&c));

	return number < 0 || c.overrun || !*name ? NULL : name;
}

struct go_location go_location_at(const struct go_table *table, const struct go_function *function,
				  uint64_t elf_addr)
{
	int32_t line = value_at(table, function, function->lines, elf_addr);
	int32_t call = value_at(table, function, function->inline_indexes, elf_addr);
	struct go_location location = { function->name, file_at(table, function, elf_addr),
					MAX(line, 0), 0 };

	/* Without the inline tree, omit the line: it belongs to the unknown inlined callee. */
	if (call >= 0 && table->problem)
		return (struct go_location){ .function = function->name };
	if (call < 0 || !function->inline_tree_addr)
		return location;

	struct cursor c = inlined_call(table, function, call);
	const char *name = string_at(table->names, cursor_u32(&c));
	uint64_t call_addr = function->range.start + cursor_u32(&c);

	if (!c.overrun && call_addr < function->range.end) {
		location.function = name;
		location.call_addr = call_addr;
	}
	return location;
}

/* Whether `addr` is this table's moduledata, whose second word points to funcnametab. */
static bool is_module(const struct go_table *table, uint64_t addr)
{
	return elf_file_bytes_at(table->file, go_table_pointer_at(table, addr + 8)).data ==
	       table->names.data;
}

static uint64_t find_module_in_data(const struct go_table *table, uint64_t header_addr)
{
	vec_for(segment, &table->file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;

		uint64_t addr = segment->p_vaddr + -segment->p_vaddr % 8;

		for (struct cursor c = cursor_of(elf_file_bytes_at(table->file, addr));
		     cursor_more(&c); addr += 8)
			if (cursor_u64(&c) == header_addr && is_module(table, addr))
				return addr;
	}
	return 0;
}

/* In position-independent files, lld leaves pointers zero and puts them in relocations only. */
static uint64_t find_module_in_relocations(struct go_table *table, uint64_t header_addr)
{
	struct relocation_walk walk = relocation_walk_of(table->file);
	GElf_Rela relocation;

	if (!table->relocated.count)
		while (relocation_walk_next(&walk, &relocation))
			if (!GELF_R_SYM(relocation.r_info) && relocation.r_addend)
				map_put(&table->relocated, relocation.r_offset,
					relocation.r_addend);
	map_for(slot, &table->relocated)
		if (slot->value == header_addr && is_module(table, slot->key))
			return slot->key;
	return 0;
}

static uint64_t module_word(const struct go_table *table, uint64_t module, unsigned int word)
{
	return go_table_pointer_at(table, module + 8 * (uint64_t)word);
}

/* Sets `text_addr`, and checks the first function against moduledata.minpc as the runtime does. */
static bool locate_text(struct go_table *table, uint64_t module)
{
	if (table->format->address_size == 4)
		table->text_addr = module_word(table, module, MODULE_TEXT_WORD);
	return function_start(table, 0) == module_word(table, module, MODULE_MIN_PC_WORD);
}

/* Checks that each inlined call's name starts a string and its parentPc is inside the function. */
static bool has_valid_inline_tree(const struct go_table *table, const struct go_function *function,
				  bool *has_name)
{
	for (uint32_t call = MIN(go_inlined_count(table, function), CHECKED_CALLS); call--;) {
		struct cursor c = inlined_call(table, function, call);
		uint32_t name = cursor_u32(&c), call_offset = cursor_u32(&c);

		if (c.overrun || !*string_at(table->names, name) ||
		    (name && *string_at(table->names, name - 1)) ||
		    call_offset >= function->range.end - function->range.start)
			return false;
		*has_name |= name != 0;
	}
	return true;
}

/* Checks a sample of functions from across the table. Also true if none has an inlined call. */
static bool has_valid_inline_trees(const struct go_table *table)
{
	uint64_t stride = table->function_count / CHECKED_FUNCTIONS;
	bool has_tree = false, has_name = false;
	struct go_function function;

	for (uint64_t number = 0; number < table->function_count; number++) {
		if (!read_function(table, number, &function) || !function.inline_indexes)
			continue;
		if (!has_valid_inline_tree(table, &function, &has_name))
			return false;
		has_tree = true;
		number += stride;
	}
	return has_name || !has_tree;
}

/*
 * Finds moduledata.gofunc, the base address of inline trees, by trying each word. It is word 38 in
 * Go 1.18, word 40 from Go 1.20, and word 43 in Go 1.27.
 */
static bool locate_inline_trees(struct go_table *table, uint64_t module)
{
	if (table->format->address_size == 8)
		return has_valid_inline_trees(table);
	for (unsigned int word = table->format->types_word + 1; word <= MODULE_LAST_SEARCHED_WORD;
	     word++) {
		table->function_data_addr = module_word(table, module, word);
		if (elf_file_bytes_at(table->file, table->function_data_addr).size &&
		    has_valid_inline_trees(table))
			return true;
	}
	return false;
}

static bool load_at(struct go_table *table, uint64_t header_addr)
{
	struct bytes whole = elf_file_bytes_at(table->file, header_addr);

	if (!read_header(table, whole))
		return false;
	table->functions_addr = header_addr + (whole.size - table->functions.size);

	/* A program may embed other Go programs as data. Only its own pclntab has a moduledata. */
	uint64_t module = find_module_in_data(table, header_addr)
				  ?: find_module_in_relocations(table, header_addr);

	if (!module || !locate_text(table, module))
		return false;
	table->types_addr = module_word(table, module, table->format->types_word);
	if (!locate_inline_trees(table, module))
		table->problem = GO_UNKNOWN_INLINE_TREES;
	return true;
}

/* Searches for the magic number, because external linkers merge .gopclntab into another section. */
static bool search_segments(struct go_table *table)
{
	vec_for(segment, &table->file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;

		uint64_t addr = segment->p_vaddr + -segment->p_vaddr % 8;

		for (struct cursor c = cursor_of(elf_file_bytes_at(table->file, addr));
		     cursor_more(&c); addr += 8)
			if ((cursor_u64(&c) & 0xfffffffffff0) == 0xfffffff0 && load_at(table, addr))
				return true;
	}
	return false;
}

static bool is_go(const struct elf_file *file)
{
	struct elf_notes notes = elf_notes_of(file);
	struct elf_note note;

	while (elf_notes_next(&notes, &note))
		if (bytes_equal(note.owner, bytes_of("Go")))
			return true;
	return elf_file_section_bytes(file, ".go.buildinfo").size;
}

void go_table_init(struct go_table *table, const struct elf_file *file)
{
	GElf_Shdr section;

	*table = (struct go_table){ .file = file };
	if (elf_file_section(file, ".gopclntab", &section) && load_at(table, section.sh_addr))
		return;

	bool is_by_go = is_go(file);

	if (is_by_go && search_segments(table))
		return;
	go_table_release(table);
	if (is_by_go && file->header.e_ident[EI_CLASS] == ELFCLASS64)
		table->problem = GO_UNKNOWN_TABLE;
}

void go_table_release(struct go_table *table)
{
	map_release(&table->relocated);
	*table = (struct go_table){ 0 };
}
