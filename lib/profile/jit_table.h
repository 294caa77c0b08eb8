/* The names that a JIT compiler gives its code, by address and time. */
#pragma once

#include "lib/base/intern.h"
#include "lib/base/map.h"

struct jit_symbol {
	uint64_t start;
	uint64_t time_ns; /* from which it holds, until other code is put in its place */
	uint32_t size;
	uint32_t name;
	uint32_t next; /* position + 1 of the one before it in its bucket */
	bool marked;   /* for the table's user */
};

/* Zeroed means empty. */
struct jit_table {
	VEC(struct jit_symbol) symbols;
	struct interner names;
	struct map buckets; /* position + 1, by size class and by start in steps of that size */
	uint64_t classes;   /* a bit for each in use */
};

/* Passes over one without a name or a sensible size. */
void jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, uint64_t time_ns,
		   struct bytes name);
void jit_table_release(struct jit_table *table);

/* Visits all symbols that ever covered an address. Set `table` and `addr`. */
struct jit_search {
	const struct jit_table *table;
	uint64_t addr;
	unsigned int step;
	uint32_t next;
};

struct jit_symbol *jit_search_next(struct jit_search *search);

/* The one in force at that time, or else the first to come; NULL if none covers the address. */
const struct jit_symbol *jit_table_find(const struct jit_table *table, uint64_t addr,
					uint64_t time_ns);

static inline struct bytes jit_symbol_name(const struct jit_table *table,
					   const struct jit_symbol *symbol)
{
	return interner_get(&table->names, symbol->name);
}
