/*
 * Decodes a compilation unit's DWARF line table. libdw sorts the rows of all sequences into one
 * list. The rows of a function that the linker discarded and moved to address 0 then mix with those
 * of live code, and cannot be told apart. So we run the line program ourselves, and keep each
 * sequence separate. File names still come from libdw.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/vec.h"

struct line_row {
	uint64_t elf_addr;
	uint32_t file; /* an index in the unit's file table */
	uint32_t line; /* 0 if the code belongs to no line */
};

struct line_sequence {
	uint64_t start, end;
	size_t first_row, row_count;
};

/* Zeroed means empty. */
struct line_table {
	VEC(struct line_sequence) sequences; /* sorted */
	VEC(struct line_row) rows;
};

/*
 * Reads the line program at the start of `program`, without the sequences that start below
 * `code_start`. A damaged program gives the sequences that end before the damage.
 */
void line_table_read(struct line_table *table, struct bytes program, uint64_t code_start);
void line_table_release(struct line_table *table);

const struct line_row *line_table_find(const struct line_table *table, uint64_t elf_addr);
