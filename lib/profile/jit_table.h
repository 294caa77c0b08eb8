/*
 * The symbols of JIT-compiled code, looked up by address and time. A runtime reuses addresses, so
 * symbols may overlap, and only pruning removes any.
 *
 * A symbol's size class is the log2 of its size, rounded up. Symbols are hashed by class and by
 * start >> class, so a lookup has to visit only two buckets of each class that is in use.
 */
#pragma once

#include "lib/base/intern.h"
#include "lib/base/map.h"

struct jit_symbol {
	uint64_t start;
	uint64_t time_ns; /* when the code was loaded; valid until other code replaces it */
	uint32_t size;
	uint32_t name;
	uint32_t lines, eh_frame; /* from a jitdump: ids in the table's `names`, or 0 */
	uint32_t next;		  /* index + 1 of the previous symbol in the same bucket, or 0 */
	bool marked;		  /* the table never reads this flag; its owner may */
};

/* Zeroed means empty. */
struct jit_table {
	VEC(struct jit_symbol) symbols;
	struct interner names;
	struct map buckets; /* index + 1 of each bucket's newest symbol */
	uint64_t classes;   /* bit N is set if a symbol has size class N */
};

/* Ignores a symbol that has no name, a size of 0 or over 2 GiB, or an end that overflows. */
void jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, uint64_t time_ns,
		   struct bytes name);
/* As jit_table_add(), with the line table and the .eh_frame that a jitdump may give, or nothing. */
void jit_table_add_described(struct jit_table *table, uint64_t start, uint64_t size,
			     uint64_t time_ns, struct bytes name, struct bytes lines,
			     struct bytes eh_frame);

/* Adds a symbol of another table, with its lines. */
void jit_table_copy(struct jit_table *table, const struct jit_table *from,
		    const struct jit_symbol *symbol);

/*
 * A line table is a u32 count, that many of these in order of `offset`, and then the names of the
 * files, each ending in a NUL.
 */
struct jit_line {
	uint32_t offset; /* in the symbol's code; the line lasts until the next one's */
	uint32_t line;
	uint32_t file; /* the offset of its name among the names */
};

/* The source line of an address in the symbol, or 0. */
uint32_t jit_symbol_line(const struct jit_table *table, const struct jit_symbol *symbol,
			 uint64_t addr, const char **file);

/* Removes the symbols whose code had been replaced by `time_ns`. The rest change position. */
void jit_table_prune(struct jit_table *table, uint64_t time_ns);

void jit_table_release(struct jit_table *table);

/* An iterator over all symbols that have ever covered an address. */
struct jit_search {
	const struct jit_table *table;
	uint64_t addr;
	unsigned int buckets_visited;
	uint32_t next;
};

static inline struct jit_search jit_search_of(const struct jit_table *table, uint64_t addr)
{
	return (struct jit_search){ .table = table, .addr = addr };
}

struct jit_symbol *jit_search_next(struct jit_search *search);

/*
 * The symbol that covered `addr` at `time_ns`: the last one loaded by then or, if there is none,
 * the first one loaded later. NULL if no symbol ever covered the address.
 */
const struct jit_symbol *jit_table_find(const struct jit_table *table, uint64_t addr,
					uint64_t time_ns);

static inline struct bytes jit_symbol_name(const struct jit_table *table,
					   const struct jit_symbol *symbol)
{
	return interner_get(&table->names, symbol->name);
}
