#include "lib/base/map.h"

static void map_grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	map_for(slot, &old)
		*map_probe(map, slot->key) = *slot;
	free(old.slots);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (8 * (map->count + 1) > 5 * map->capacity)
		map_grow(map);

	struct map_slot *slot = map_probe(map, key);

	map->count += !slot->value;
	slot->key = key;
	slot->value = value;
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
	map_put(map, key, (uintptr_t)pointer);
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = map_probe(map, key) - map->slots;

	/* Backward-shift deletion: move each later entry whose probe sequence crosses the hole. */
	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		size_t home = hash_u64(map->slots[i].key) & mask;

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void map_release(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

struct map_slot *map_next(const struct map *map, struct map_slot *after)
{
	for (size_t i = after ? (size_t)(after - map->slots) + 1 : 0; i < map->capacity; i++)
		if (map->slots[i].value)
			return &map->slots[i];
	return NULL;
}
