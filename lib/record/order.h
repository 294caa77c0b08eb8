/*
 * Puts records into time order. Each CPU's ring is nearly in order, but a mapping made on one CPU
 * must be known before a sample on another uses it, so records wait here until their source
 * vouches that nothing older can come. Records of equal time keep their order of arrival.
 */
#pragma once

#include "lib/base/vec.h"
#include "lib/record/record.h"

enum {
	RECORD_BLOCK_SIZE = 1 << 20
};

/* Copies of records, back to back: the unit in which they are allocated and handed over. */
struct record_block {
	struct record_block *next;
	size_t used;
	size_t waiting; /* records that the order has yet to deliver */
	uint64_t data[RECORD_BLOCK_SIZE / sizeof(uint64_t)];
};

struct record_block *record_block_new(void);

/* False if the block has no room for a copy of `record`. */
bool record_block_add(struct record_block *block, const struct record *record);

/* Frees `list` and the blocks chained to it. */
void record_blocks_free(struct record_block *list);

struct order_entry {
	uint64_t time_ns;
	uint64_t arrival;
	const struct record *record;
	struct record_block *block;
};

/* Zeroed means empty. */
struct record_order {
	VEC(struct order_entry) heap;
	uint64_t arrivals;
	struct record_block *spent; /* emptied blocks, for the source to take back */
};

/* Takes over the block. */
void record_order_add(struct record_order *order, struct record_block *block);

/* Delivers the waiting records up to and including `until_ns`. */
struct error *record_order_flush(struct record_order *order, uint64_t until_ns,
				 struct record_sink *sink);

void record_order_release(struct record_order *order);
