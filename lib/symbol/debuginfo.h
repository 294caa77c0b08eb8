/*
 * Maps an address to its source file and line, and to the functions inlined there, using DWARF or
 * Go's pclntab. A compilation unit is indexed once, on the first look-up in it, so the work depends
 * on the number of distinct addresses.
 */
#pragma once

#include "lib/object/object.h"

/* One inlining level at an address. The strings are valid until the next look-up. */
struct debug_location {
	const char *function; /* maybe mangled; NULL if unknown */
	const char *file;     /* NULL if unknown */
	uint32_t line;

	/* DW_AT_decl_file and DW_AT_decl_line, to tell same-named functions apart; may be unset. */
	const char *defined_in;
	uint32_t defined_at;
	bool is_external; /* DW_AT_external: the linkage name identifies the function */
	bool is_ada;	  /* the name is GNAT-encoded, although it looks like a C name */
};

typedef VEC(struct debug_location) debug_locations;

struct debuginfo *debuginfo_new(void);
void debuginfo_free(struct debuginfo *index);

/*
 * Returns the locations for an address, innermost first; all but the last are inlined calls. Empty
 * if there is no debug info. Valid until the next look-up.
 */
const debug_locations *debuginfo_find(struct debuginfo *index, struct object *object,
				      uint64_t elf_addr);

typedef VEC(Dwarf_Die) debug_scopes;

/* Appends the function at an address, and then the blocks and inlined calls in it, outermost first.
 */
void debuginfo_find_scopes(struct debuginfo *index, struct object *object, uint64_t elf_addr,
			   debug_scopes *out);
