/*
 * Private to lib/file/perf: sorts records by time, in bounded memory. perf drains each CPU's ring
 * buffer in turn, and then writes PERF_RECORD_FINISHED_ROUND. No record after that is older than
 * the newest one of the previous round, so all records up to that time can be delivered.
 */
#pragma once

#include "lib/file/perf/read_ahead.h"
#include "lib/file/perf/reader.h"

struct perf_sorter {
	struct read_ahead ahead;

	/* These belong to the thread that adds records. */
	struct record_block *filling;
	uint64_t latest_ns, round_ns; /* the greatest time so far, and at the last round's end */
	uint64_t complete_ns;	      /* and at the end of the round before that */

	/* These belong to the thread that delivers them. */
	struct record_sink *next;
	struct record_order order;
	size_t busy_blocks;
	uint64_t forced_ns; /* records up to this time were delivered early to free memory */
	uint64_t misplaced; /* records that arrived later but were older than forced_ns */
};

/* Add the records from within read_ahead_run(&sorter->ahead). */
void perf_sorter_init(struct perf_sorter *sorter, struct record_sink *next,
		      struct record_preview *preview);

/* Adds the record that `reader` has just decoded. One without a time is delivered before all that
 * are still waiting. */
struct error *perf_sorter_add(struct perf_sorter *sorter, const struct record *record,
			      const struct perf_reader *reader);
void perf_sorter_end_round(struct perf_sorter *sorter);

/* Delivers what can be delivered, which otherwise waits until a block is full. */
struct error *perf_sorter_flush(struct perf_sorter *sorter);
struct error *perf_sorter_finish(struct perf_sorter *sorter);
void perf_sorter_release(struct perf_sorter *sorter);
