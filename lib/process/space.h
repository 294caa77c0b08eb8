/* The executable mappings of one address space at one moment. */
#pragma once

#include "lib/object/object.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t bias; /* run-time address - ELF address, or without the file, - its offset */
	struct object *object;
};

typedef VEC(struct mapping) mapping_list;

/* Shared between a parent and the children that it forks until one of them changes it. */
struct address_space {
	mapping_list mappings; /* sorted, and never overlapping */
	size_t references;
	uint64_t serial; /* differs between any two spaces, and after any change */
};

struct address_space *space_new(void);
struct address_space *space_share(struct address_space *space);
void space_free(struct address_space *space);

/*
 * Lays `mapping` over whatever was there, as mmap does, or without an object unmaps its range.
 * Copies *space first if it is shared.
 */
void space_map(struct address_space **space, struct mapping mapping);

/* Appends the parts of mappings that lie in that range. */
void space_overlaps(const struct address_space *space, uint64_t start, uint64_t end,
		    mapping_list *out);

const struct mapping *space_find(const struct address_space *space, uint64_t runtime_addr);

/* The mapping that a record describes. */
struct mapping mapping_of(const struct record_mmap *mmap, struct object *object);
