/* An open-addressing map from any 64-bit key to a non-zero value. Zeroed means empty. */
#pragma once

#include "lib/base/alloc.h"

struct map_slot {
	uint64_t key;
	union {
		uint64_t value; /* 0 marks a free slot */
		void *pointer;
	};
};

struct map {
	struct map_slot *slots;
	size_t capacity; /* a power of two */
	size_t count;
};

static inline uint64_t hash_u64(uint64_t value)
{
	unsigned __int128 product =
		(unsigned __int128)(value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The slot that holds `key`, or the free slot where it would go. `capacity` must not be 0. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
	for (size_t i = hash_u64(key);; i++) {
		struct map_slot *slot = &map->slots[i & (map->capacity - 1)];

		if (!slot->value || slot->key == key)
			return slot;
	}
}

/* For a key that is soon to be looked up. */
static inline void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->count)
		__builtin_prefetch(&map->slots[hash_u64(key) & (map->capacity - 1)]);
}

/* These give 0 or NULL for a key that is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->pointer : NULL;
}

void map_put(struct map *map, uint64_t key, uint64_t value);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);
void map_release(struct map *map);

/* Visits the slots in use. The map must not change meanwhile. */
#define map_for(slot, map) \
	for (struct map_slot *slot = map_next(map, NULL); slot; (slot) = map_next(map, slot))

struct map_slot *map_next(const struct map *map, struct map_slot *after);
