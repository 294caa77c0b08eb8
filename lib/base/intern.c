#include "lib/base/intern.h"

#include "lib/base/map.h"

enum {
	BLOCK_SIZE = 64 << 10
};

uint32_t hash_bytes(struct bytes value)
{
	const uint8_t *data = value.data;
	uint64_t hash = value.size;
	size_t left = value.size;

	for (; left >= 8; data += 8, left -= 8)
		hash = hash_u64(hash ^ load_u64(data));
	if (left) {
		uint64_t tail = 0;

		memcpy(&tail, data, left);
		hash = hash_u64(hash ^ tail);
	}
	return hash;
}

/* Makes room for one more than `count` entries. */
static void index_reserve(struct intern_index *index, size_t count)
{
	if (4 * (count + 1) <= 3 * index->capacity)
		return;

	struct intern_index old = *index;

	index->capacity = old.capacity ? 2 * old.capacity : 64;
	index->slots = xcalloc(index->capacity, sizeof(*index->slots));
	for (size_t i = 0; i < old.capacity; i++) {
		size_t at = old.slots[i].hash;

		if (!old.slots[i].id)
			continue;
		while (index->slots[at & (index->capacity - 1)].id)
			at++;
		index->slots[at & (index->capacity - 1)] = old.slots[i];
	}
	free(old.slots);
}

static struct intern_slot *interner_probe(const struct interner *in, struct bytes value,
					  uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct intern_slot *slot = &in->index.slots[i & (in->index.capacity - 1)];

		if (!slot->id ||
		    (slot->hash == hash && bytes_equal(interner_get(in, slot->id), value)))
			return slot;
	}
}

static const uint32_t *interner_store(struct interner *in, struct bytes value)
{
	/* Free space always starts 4 bytes short of a multiple of 8, where the length goes. */
	size_t size = (sizeof(uint32_t) + value.size + 1 + 7) & ~(size_t)7;

	if (size > in->free_size) {
		in->free_size = MAX(size, BLOCK_SIZE);
		vec_push(&in->blocks, xmalloc(in->free_size + sizeof(uint32_t)));
		in->free_start = (uint8_t *)vec_last(&in->blocks) + sizeof(uint32_t);
	}
	uint32_t *length = (uint32_t *)in->free_start;
	char *copy = (char *)(length + 1);

	*length = value.size;
	memcpy(copy, value.data, value.size);
	copy[value.size] = 0;
	in->free_start += size;
	in->free_size -= size;
	in->stored_bytes += size;
	return length + 1;
}

uint32_t interner_add(struct interner *in, struct bytes value)
{
	if (!value.size)
		return 0;
	index_reserve(&in->index, in->values.count);

	uint32_t hash = hash_bytes(value);
	struct intern_slot *slot = interner_probe(in, value, hash);

	if (!slot->id) {
		vec_push(&in->values, interner_store(in, value));
		*slot = (struct intern_slot){ hash, in->values.count };
	}
	return slot->id;
}

uint32_t interner_find(const struct interner *in, struct bytes value)
{
	return in->values.count ? interner_probe(in, value, hash_bytes(value))->id : 0;
}

size_t interner_memory(const struct interner *in)
{
	return in->stored_bytes + in->values.capacity * sizeof(void *) +
	       in->index.capacity * sizeof(struct intern_slot);
}

void interner_release(struct interner *in)
{
	vec_for(block, &in->blocks)
		free(*block);
	vec_release(&in->blocks);
	vec_release(&in->values);
	free(in->index.slots);
	*in = (struct interner){ 0 };
}

void table_init(struct table *table, size_t item_size)
{
	*table = (struct table){
		.items = xcalloc(1, item_size), .item_size = item_size, .count = 1, .capacity = 1
	};
}

uint32_t table_append(struct table *table, const void *item)
{
	size_t size = table->item_size;

	if (table->count == table->capacity)
		table->items = vec_grow_(table->items, &table->capacity, table->count + 1, size);
	memcpy((char *)table->items + table->count * size, item, size);
	return table->count++;
}

uint32_t table_add(struct table *table, const void *item)
{
	size_t size = table->item_size;
	uint32_t hash = hash_bytes((struct bytes){ item, size });
	struct intern_slot *slot;

	index_reserve(&table->index, table->indexed);
	for (size_t i = hash;; i++) {
		slot = &table->index.slots[i & (table->index.capacity - 1)];
		if (!slot->id)
			break;
		if (slot->hash == hash &&
		    !memcmp((char *)table->items + slot->id * size, item, size))
			return slot->id;
	}
	table->indexed++;
	*slot = (struct intern_slot){ hash, table_append(table, item) };
	return slot->id;
}

size_t table_memory(const struct table *table)
{
	return table->capacity * table->item_size +
	       table->index.capacity * sizeof(struct intern_slot);
}

void table_release(struct table *table)
{
	free(table->items);
	free(table->index.slots);
	*table = (struct table){ 0 };
}
