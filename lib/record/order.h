/*
 * Sorts records by time. Each CPU's ring buffer is nearly in order, but a mapping made on one CPU
 * must be known before a sample on another CPU uses it. So records wait in a heap until their
 * producer knows that nothing older can arrive, and flushes them. Records with equal times keep
 * their order of arrival.
 */
#pragma once

#include "lib/base/vec.h"
#include "lib/record/record.h"

enum {
	RECORD_BLOCK_SIZE = 1 << 20
};

/* Copied records, back to back. Memory is allocated and passed on in whole blocks. */
struct record_block {
	struct record_block *next;
	size_t used;
	size_t waiting;	      /* number of records in the block that have not been flushed */
	uint64_t complete_ns; /* for a producer to say that no later block has a record this old */
	uint64_t data[RECORD_BLOCK_SIZE / sizeof(uint64_t)];
};

struct record_block *record_block_new(void);

/* Takes the room for a copy of `record`, which the caller must make. NULL if there is none. */
void *record_block_reserve(struct record_block *block, const struct record *record);

/* False if the block has no room for a copy of `record`. */
bool record_block_add(struct record_block *block, const struct record *record);

/* Returns the record at offset `*at`, which is below `used`, and moves `*at` past it. */
const struct record *record_block_next(const struct record_block *block, size_t *at);

/* Frees `list` and the blocks chained to it. */
void record_blocks_free(struct record_block *list);

struct order_entry {
	uint64_t time_ns;
	uint64_t arrival;
	const struct record *record;
	struct record_block *block;
};

/* Sees each batch of records before they are delivered, and then an empty batch. */
struct record_preview {
	void (*take)(struct record_preview *preview, const struct order_entry *entries,
		     size_t count);
};

/* Zeroed means empty. */
struct record_order {
	struct record_preview *preview;			  /* may be NULL */
	uint64_t (*time_of)(const struct record *record); /* NULL to sort by `time_ns` */
	VEC(struct order_entry) heap;
	uint64_t arrivals;
	struct record_block *spent; /* emptied blocks, for the producer to reuse */
};

/* Takes ownership of the block. */
void record_order_add(struct record_order *order, struct record_block *block);

/* Delivers the waiting records up to and including `until_ns`. */
struct error *record_order_flush(struct record_order *order, uint64_t until_ns,
				 struct record_sink *sink);

/* The same for the first few hundred of them. */
struct error *record_order_flush_batch(struct record_order *order, uint64_t until_ns,
				       struct record_sink *sink);

static inline bool record_order_has_due(const struct record_order *order, uint64_t until_ns)
{
	return order->heap.count && order->heap.items[0].time_ns <= until_ns;
}

void record_order_release(struct record_order *order);
