/*
 * Go's pclntab, for Go 1.16 and later. The runtime needs it for its own tracebacks, so stripping
 * leaves it alone, and it has each function's name, lines, inlined calls and frame sizes.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/object/fde.h"

/* What could not be read from a file that Go built. */
enum go_problem {
	GO_FINE,
	GO_UNKNOWN_TABLE,	 /* then all other members are zero */
	GO_UNKNOWN_INLINE_TREES, /* then no inlined call is given, nor its lines */
};

/* Zeroed means that the file has none. */
struct go_table {
	const struct elf_file *file;
	const struct go_format *format;
	struct bytes names, units, files, values, functions; /* each runs to its segment's end */
	uint64_t function_count;
	uint64_t functions_addr, text_addr, function_data_addr, types_addr;
	enum go_problem problem;
	uint8_t instruction_unit;
	struct map relocated; /* pointers by address, if the linker left them out of the file */
};

struct go_function {
	struct code_range range;
	const char *name; /* borrowed from the file */
	bool is_outermost;
	bool switches_stacks; /* it moves the stack pointer in a way that frame sizes hide */
	bool is_special;      /* an adapter that the compiler made, or one that the runtime knows */

	/* Private. */
	uint32_t frame_sizes, files, lines, inline_indexes, first_file;
	uint64_t inline_tree_addr;
};

/* One level of the source at an address. The strings are borrowed from the file. */
struct go_place {
	const char *function;
	const char *file; /* NULL if unknown */
	uint32_t line;
	uint64_t call_addr; /* stands for the call that inlined this level; 0 at the outermost */
};

void go_table_init(struct go_table *table, const struct elf_file *file);
void go_table_release(struct go_table *table);

/* The pointer that the loader leaves at that address, as an ELF address; 0 if there is none. */
uint64_t go_table_pointer_at(const struct go_table *table, uint64_t elf_addr);

bool go_table_find(const struct go_table *table, uint64_t elf_addr, struct go_function *out);
bool go_table_find_named(const struct go_table *table, const char *name, struct go_function *out);

/* By position, from 0. False after the last. */
bool go_table_at(const struct go_table *table, uint64_t number, struct go_function *out);

/* The calls that were inlined into a function, and the callee of each; NULL if it is unknown. */
uint32_t go_inlined_count(const struct go_table *table, const struct go_function *function);
const char *go_inlined_name(const struct go_table *table, const struct go_function *function,
			    uint32_t call);

/* How far the stack pointer is below its value at the function's entry; negative if unknown. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_addr);

struct go_place go_place_at(const struct go_table *table, const struct go_function *function,
			    uint64_t elf_addr);
