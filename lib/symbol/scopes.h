/* Finds a DIE's enclosing scope. DWARF has no parent links, so each unit is walked once. */
#pragma once

#include "lib/base/map.h"

#include <elfutils/libdw.h>

/* Zeroed means empty. Every map is keyed by Dwarf_Die.addr. */
struct scope_index {
	struct map units;   /* for each unit walked so far, whether it describes types */
	struct map parents; /* the address of the enclosing DIE */
	struct map numbers; /* the result of scope_index_number() for each unnamed type */
};

void scope_index_release(struct scope_index *index);

/* The namespace, type or function that a function or type is declared in. False at file scope. */
bool scope_index_parent(struct scope_index *index, Dwarf_Die *die, Dwarf_Die *out);

/* The N in "{lambda()#N}" or "{unnamed type#N}": the type's rank in its scope, in source order. */
unsigned int scope_index_number(struct scope_index *index, Dwarf_Die *type);

/* False if the DIE's unit was compiled with -g1, and so does not list parameters. */
bool scope_index_has_types(struct scope_index *index, Dwarf_Die *die);

/* Whether a type is that of a C++ lambda. `call` is then set to its operator(). */
bool die_is_lambda(Dwarf_Die *type, Dwarf_Die *call);

/* Iterate over a DIE's children, using `storage` for the current one. NULL after the last. */
static inline Dwarf_Die *die_first_child(Dwarf_Die *parent, Dwarf_Die *storage)
{
	return dwarf_child(parent, storage) ? NULL : storage;
}

static inline Dwarf_Die *die_next(Dwarf_Die *storage)
{
	return dwarf_siblingof(storage, storage) ? NULL : storage;
}
