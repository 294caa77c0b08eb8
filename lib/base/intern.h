/*
 * An interner gives equal values the same small id, counting from 1 in order of insertion. Id 0
 * means no value. A zeroed interner is empty.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/vec.h"

struct intern_index {
	struct intern_slot {
		uint32_t hash;
		uint32_t id;
	} * slots;
	size_t capacity;
};

/* Interns byte strings. Stored values never move, are 8-byte aligned, and are NUL-terminated. */
struct interner {
	struct intern_index index;
	VEC(const uint32_t *) values; /* each value is preceded by its uint32_t length */
	VEC(void *) blocks;
	uint8_t *free_start;
	size_t free_size;
	size_t stored_bytes;
};

uint32_t hash_bytes(struct bytes value);

/* The empty value is number 0. */
uint32_t interner_add(struct interner *in, struct bytes value);

/* 0 if `value` was never added. */
uint32_t interner_find(const struct interner *in, struct bytes value);

size_t interner_memory(const struct interner *in);
void interner_release(struct interner *in);

/* One more than the highest number. */
static inline uint32_t interner_end(const struct interner *in)
{
	return in->values.count + 1;
}

static inline struct bytes interner_get(const struct interner *in, uint32_t id)
{
	static const uint64_t nothing;

	if (!id)
		return (struct bytes){ &nothing, 0 };
	return (struct bytes){ in->values.items[id - 1], in->values.items[id - 1][-1] };
}

/*
 * Interns fixed-size structs, which must have no padding, in one array. Items move when the array
 * grows. Item 0 is all zeros and is never returned by a look-up.
 */
struct table {
	struct intern_index index;
	void *items;
	size_t item_size;
	size_t count; /* item 0 included */
	size_t indexed;
	size_t capacity;
};

void table_init(struct table *table, size_t item_size);
uint32_t table_add(struct table *table, const void *item);
/* Adds an item without indexing it, so table_add() will not find it. For callers' own indexes. */
uint32_t table_append(struct table *table, const void *item);

size_t table_memory(const struct table *table);
void table_release(struct table *table);

#define table_get(table, type, id) (&((const type *)(table)->items)[id])
