/* The pieces of generated code that have been seen in a process, by address. */
#pragma once

#include "lib/runtime/vm/vm.h"

/* The first member of an engine's description of a piece of code. */
struct vm_code {
	struct code_range range;
	struct sighting seen;
	bool is_dead; /* it has been found freed or replaced */
};

/* Marks the code as dead. */
void vm_code_retire(struct vm *vm, struct vm_code *code);

struct code_index {
	VEC(struct code_entry {
		uint64_t start;
		struct vm_code *code;
	})
	entries; /* sorted, and never overlapping */
};

/* NULL if no code that is known covers the address. */
struct vm_code *code_index_find(const struct code_index *index, uint64_t addr);

/* Adds `code`. Whatever it overlaps is removed and marked as dead. */
void code_index_add(struct vm *vm, struct code_index *index, struct vm_code *code);
