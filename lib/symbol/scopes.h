/* Which DIE encloses which. DWARF links only downward, so each unit is walked once to find out. */
#pragma once

#include "lib/base/map.h"

#include <elfutils/libdw.h>

/* Zeroed means empty. The keys are the addresses of DIEs. */
struct scope_index {
	struct map units;   /* whether each one that has been walked describes types */
	struct map parents; /* the address of the enclosing DIE */
	struct map numbers; /* of unnamed types */
};

void scope_index_release(struct scope_index *index);

/* The namespace, type or function that a function or type is declared in. False at file scope. */
bool scope_index_parent(struct scope_index *index, Dwarf_Die *die, Dwarf_Die *out);

/* An unnamed type's position in the source among the lambdas, or the others, of its scope. */
unsigned int scope_index_number(struct scope_index *index, Dwarf_Die *type);

/* False if the DIE's unit was compiled with -g1, and so does not list parameters. */
bool scope_index_has_types(struct scope_index *index, Dwarf_Die *die);

/* Whether a type is that of a C++ lambda. `call` is then set to its operator(). */
bool die_is_lambda(Dwarf_Die *type, Dwarf_Die *call);

/* These walk a DIE's children, in `storage`. NULL after the last. */
static inline Dwarf_Die *die_first_child(Dwarf_Die *parent, Dwarf_Die *storage)
{
	return dwarf_child(parent, storage) ? NULL : storage;
}

static inline Dwarf_Die *die_next(Dwarf_Die *storage)
{
	return dwarf_siblingof(storage, storage) ? NULL : storage;
}
