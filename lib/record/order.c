#include "lib/record/order.h"

struct record_block *record_block_new(void)
{
	struct record_block *block = xmalloc(sizeof(*block));

	block->next = NULL;
	block->used = 0;
	block->waiting = 0;
	return block;
}

void *record_block_reserve(struct record_block *block, const struct record *record)
{
	size_t size = record_copy_size(record);

	if (size > sizeof(block->data) - block->used)
		return NULL;
	block->used += size;
	return (char *)block->data + block->used - size;
}

bool record_block_add(struct record_block *block, const struct record *record)
{
	void *room = record_block_reserve(block, record);

	return room && record_copy(room, record);
}

const struct record *record_block_next(const struct record_block *block, size_t *at)
{
	const struct record *record = (const void *)((const char *)block->data + *at);

	*at += record_copy_size(record);
	return record;
}

void record_blocks_free(struct record_block *list)
{
	while (list) {
		struct record_block *next = list->next;

		free(list);
		list = next;
	}
}

static bool is_earlier(const struct order_entry *a, const struct order_entry *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->arrival < b->arrival;
}

static void heap_push(struct record_order *order, struct order_entry entry)
{
	size_t at = order->heap.count;

	vec_push(&order->heap, entry);
	for (; at && is_earlier(&entry, &order->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		order->heap.items[at] = order->heap.items[(at - 1) / 2];
	order->heap.items[at] = entry;
}

static struct order_entry heap_pop(struct record_order *order)
{
	struct order_entry *items = order->heap.items;
	struct order_entry first = items[0], moved = items[--order->heap.count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < order->heap.count; at = child) {
		if (child + 1 < order->heap.count && is_earlier(&items[child + 1], &items[child]))
			child++;
		if (!is_earlier(&items[child], &moved))
			break;
		items[at] = items[child];
	}
	items[at] = moved;
	return first;
}

static void retire_if_empty(struct record_order *order, struct record_block *block)
{
	if (block->waiting)
		return;
	block->used = 0;
	block->next = order->spent;
	order->spent = block;
}

void record_order_add(struct record_order *order, struct record_block *block)
{
	for (size_t at = 0; at < block->used; block->waiting++) {
		const struct record *record = record_block_next(block, &at);
		uint64_t time_ns = order->time_of ? order->time_of(record) : record->time_ns;

		heap_push(order, (struct order_entry){ time_ns, order->arrivals++, record, block });
	}
	retire_if_empty(order, block);
}

struct error *record_order_flush_batch(struct record_order *order, uint64_t until_ns,
				       struct record_sink *sink)
{
	enum {
		BATCH = 512
	};
	struct order_entry batch[BATCH];
	struct error *err = NULL;
	size_t count = 0;

	while (count < BATCH && record_order_has_due(order, until_ns))
		batch[count++] = heap_pop(order);
	if (order->preview && count)
		order->preview->take(order->preview, batch, count);
	for (size_t i = 0; i < count; i++) {
		err = err ?: sink->take(sink, batch[i].record);
		batch[i].block->waiting--;
		retire_if_empty(order, batch[i].block);
	}
	if (order->preview && count)
		order->preview->take(order->preview, NULL, 0);
	return err;
}

struct error *record_order_flush(struct record_order *order, uint64_t until_ns,
				 struct record_sink *sink)
{
	while (record_order_has_due(order, until_ns))
		TRY(record_order_flush_batch(order, until_ns, sink));
	return NULL;
}

void record_order_release(struct record_order *order)
{
	vec_for(entry, &order->heap) {
		entry->block->waiting--;
		retire_if_empty(order, entry->block);
	}
	vec_release(&order->heap);
	record_blocks_free(MOVE(order->spent));
}
