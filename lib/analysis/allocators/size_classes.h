/* tcmalloc samples a small block by the size of its class, which it does not pass on. */
#pragma once

#include "lib/object/fde.h"

/* Zeroed means that they have not been looked for. */
struct size_classes {
	bool is_searched;
	VEC(uint64_t) sizes; /* ascending; empty if they were not found */
};

/* Looks for the table in that range of the live process. */
void size_classes_read(struct size_classes *classes, uint32_t pid, struct code_range range);

/* Without the table, this only rounds up to the alignment. */
uint64_t size_classes_round(const struct size_classes *classes, uint64_t size);

void size_classes_release(struct size_classes *classes);
