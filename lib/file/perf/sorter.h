/*
 * Private to lib/file/perf: time order in bounded memory. perf empties each CPU's ring in turn and
 * then marks the end of the round, after which nothing older than the round before can come.
 */
#pragma once

#include "lib/record/order.h"

/* Set `next` and leave the rest zero. */
struct perf_sorter {
	struct record_sink *next;
	struct record_order order;
	struct record_block *filling, *spare;
	size_t busy_blocks;
	uint64_t latest_ns, round_ns; /* the greatest time so far, and at the last round's end */
	uint64_t forced_ns;	      /* up to which lack of room has made it deliver */
	uint64_t misplaced;	      /* records that came too late for that reason */
};

/* A record without a time is delivered at once. */
struct error *perf_sorter_add(struct perf_sorter *sorter, const struct record *record);
struct error *perf_sorter_end_round(struct perf_sorter *sorter);
struct error *perf_sorter_finish(struct perf_sorter *sorter);
void perf_sorter_release(struct perf_sorter *sorter);
