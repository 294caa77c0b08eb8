/*
 * Reads Go's pclntab, for Go 1.16 and later. The table has each function's name, lines, inlined
 * calls and frame sizes. The runtime needs it for its own tracebacks, so it survives stripping.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/object/fde.h"

/* Which part of a Go binary's tables could not be decoded. */
enum go_problem {
	GO_FINE,
	GO_UNKNOWN_TABLE,	 /* all other members of the go_table are zero */
	GO_UNKNOWN_INLINE_TREES, /* inlined calls and their lines are not reported */
};

/* All zeros if the file has no pclntab. */
struct go_table {
	const struct elf_file *file;
	const struct go_format *format;
	/* funcnametab, cutab, filetab, pctab and functab; each runs to its segment's end. */
	struct bytes names, units, files, values, functions;
	uint64_t function_count;
	uint64_t functions_addr, text_addr, function_data_addr, types_addr;
	enum go_problem problem;
	uint8_t instruction_unit;
	struct map relocated; /* r_addend by r_offset, if pointers exist only as relocations */
};

struct go_function {
	struct code_range range;
	const char *name; /* borrowed from the file */
	bool is_outermost;
	bool switches_stacks; /* FuncFlagSPWrite: it sets SP in a way that pcsp cannot describe */
	/* Its funcID is not 0: a compiler-made wrapper or a special runtime function. */
	bool is_special;

	/* Private. */
	uint32_t frame_sizes, files, lines, inline_indexes, first_file;
	uint64_t inline_tree_addr;
};

/* One inlining level at an address. The strings are borrowed from the file. */
struct go_location {
	const char *function;
	const char *file; /* NULL if unknown */
	uint32_t line;
	uint64_t call_addr; /* an address attributed to the call site; 0 at the outermost level */
};

void go_table_init(struct go_table *table, const struct elf_file *file);
void go_table_release(struct go_table *table);

/* Reads the pointer stored at `elf_addr`, after relocation, as an ELF address; 0 if none. */
uint64_t go_table_pointer_at(const struct go_table *table, uint64_t elf_addr);

bool go_table_find(const struct go_table *table, uint64_t elf_addr, struct go_function *out);
bool go_table_find_named(const struct go_table *table, const char *name, struct go_function *out);

/* Reads the function with that index, from 0. Returns false past the last function. */
bool go_table_at(const struct go_table *table, uint64_t number, struct go_function *out);

/* The number of calls inlined into a function, and the callee's name for each (NULL if unknown). */
uint32_t go_inlined_count(const struct go_table *table, const struct go_function *function);
const char *go_inlined_name(const struct go_table *table, const struct go_function *function,
			    uint32_t call);

/* How far the stack pointer is below its value at the function's entry; negative if unknown. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_addr);

struct go_location go_location_at(const struct go_table *table, const struct go_function *function,
				  uint64_t elf_addr);
