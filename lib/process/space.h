/* The executable mappings of one address space at one moment. */
#pragma once

#include "lib/object/object.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	/* run-time address minus ELF address, or minus file offset if there is no file. */
	uint64_t bias;
	struct object *object;
};

typedef VEC(struct mapping) mapping_list;

/* What other modules have found by looking at all mappings. Each is 0 until it is known. */
enum space_fact {
	FACT_NO_LABELS,
	FACT_SCOPES,
	SPACE_FACTS,
};

/* Copy-on-write: a parent and its forked children share one until either maps something. */
struct address_space {
	mapping_list mappings; /* sorted, and never overlapping */
	size_t room_before;    /* unused mappings that the allocation has before the first */
	size_t references;
	uint8_t facts[SPACE_FACTS];
	uint64_t serial; /* unique to this space and its current contents, for use as a cache key */
};

static inline uint8_t space_fact(const struct address_space *space, enum space_fact fact)
{
	return space->facts[fact];
}

/* Facts are only a cache, so even a const space takes them. Mapping a file clears them. */
static inline void space_set_fact(const struct address_space *space, enum space_fact fact,
				  uint8_t value)
{
	((struct address_space *)space)->facts[fact] = value;
}

struct address_space *space_new(void);
struct address_space *space_share(struct address_space *space);
void space_free(struct address_space *space);

/*
 * Adds `mapping`, replacing whatever it overlaps as MAP_FIXED does. A mapping without an object
 * unmaps its range. Copies `*space` first if it is shared.
 */
void space_map(struct address_space **space, struct mapping mapping);

/* Appends the parts of mappings that lie in that range. */
void space_overlaps(const struct address_space *space, uint64_t start, uint64_t end,
		    mapping_list *out);

const struct mapping *space_find(const struct address_space *space, uint64_t runtime_addr);

/* Converts an mmap record to a mapping, computing the load bias from the object's segments. */
struct mapping mapping_of(const struct record_mmap *mmap, struct object *object);

/* Whether the program was linked for musl's dynamic loader. */
bool space_has_musl(const struct address_space *space);
