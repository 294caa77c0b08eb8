/*
 * Private to lib/file/perf: sorts records by time, in bounded memory. perf drains each CPU's ring
 * buffer in turn, and then writes PERF_RECORD_FINISHED_ROUND. No record after that is older than
 * the newest one of the previous round, so all records up to that time can be delivered.
 */
#pragma once

#include "lib/record/order.h"

struct perf_sorter {
	struct record_sink *next;
	struct record_order order;
	struct record_block *filling, *spare;
	size_t busy_blocks;
	uint64_t latest_ns, round_ns; /* the greatest time so far, and at the last round's end */
	/* Records up to this time were delivered early to free memory. */
	uint64_t forced_ns;
	uint64_t misplaced; /* records that arrived later but were older than forced_ns */
};

static inline struct perf_sorter perf_sorter_of(struct record_sink *next)
{
	return (struct perf_sorter){ .next = next };
}

/* A record without a time is delivered at once. */
struct error *perf_sorter_add(struct perf_sorter *sorter, const struct record *record);
struct error *perf_sorter_end_round(struct perf_sorter *sorter);
struct error *perf_sorter_finish(struct perf_sorter *sorter);
void perf_sorter_release(struct perf_sorter *sorter);
