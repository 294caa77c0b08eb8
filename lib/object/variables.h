/* The variables that an object's symbol tables name, by address. */
#pragma once

#include "lib/object/elf.h"

struct elf_variable {
	uint64_t start, size;
	const char *name; /* borrowed from the file; may end in @VERSION */
};

/* Zeroed means empty. */
struct variable_table {
	VEC(struct elf_variable) items;
	bool is_loaded;
};

/* `debug_file` may be NULL. */
void variable_table_load(struct variable_table *table, const struct elf_file *file,
			 const struct elf_file *debug_file);

/* The variable that contains the address, or NULL. */
const struct elf_variable *variable_table_find(const struct variable_table *table,
					       uint64_t elf_addr);
