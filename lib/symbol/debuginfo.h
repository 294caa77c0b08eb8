/*
 * From an address to the source: its file and line, and the functions inlined there. Each unit's
 * functions are indexed once, so the work follows the number of distinct addresses.
 */
#pragma once

#include "lib/object/object.h"

/* The strings live until the next look-up. */
struct debug_location {
	const char *function; /* maybe mangled; NULL if unknown */
	const char *file;     /* NULL if unknown */
	uint32_t line;

	/* Where the function is defined, which tells it from others of its name. May be unknown. */
	const char *defined_in;
	uint32_t defined_at;
	bool is_external; /* every function with its linkage name is the same function */
	bool is_ada;	  /* its name looks like one of C, but is encoded */
};

typedef VEC(struct debug_location) debug_locations;

struct debuginfo *debuginfo_new(void);
void debuginfo_free(struct debuginfo *index);

/*
 * The places that an address stands for, innermost first. All but the last were inlined. Empty if
 * there is no debug info. Borrowed until the next look-up.
 */
const debug_locations *debuginfo_find(struct debuginfo *index, struct object *object,
				      uint64_t elf_addr);
