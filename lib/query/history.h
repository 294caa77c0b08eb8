/* A live run's samples, for the last few seconds and since the start, in bounded memory. */
#pragma once

#include "lib/query/aggregate.h"
#include "lib/query/heap.h"

/* The aggregated samples of a time interval. */
struct history_interval {
	struct aggregate aggregate;
	uint64_t start_ns, end_ns;
};

/*
 * Samples go to `sink`, and appear in `recent` and `total` after the next history_advance(). The
 * struct must not move after history_init().
 */
struct history {
	struct sample_sink sink;
	struct tables *tables;
	struct live_heap *heap; /* if set, its blocks are kept when the tables are rebuilt */
	uint64_t window_ns;
	uint64_t newest_ns; /* the time of the last sample */

	struct history_interval open;
	VEC(struct history_interval) intervals; /* those within the window, oldest first */
	struct history_interval recent, total;
	bool frozen;
	struct history_interval frozen_recent, frozen_total;
	size_t size_when_compacted;
};

void history_init(struct history *history, struct tables *tables, uint64_t window_ns,
		  uint64_t start_ns);
void history_release(struct history *history);

/*
 * Closes the open interval, and rebuilds `recent` from the latest whole intervals whose combined
 * length is closest to `window_ns`.
 */
void history_advance(struct history *history, uint64_t now_ns);

/* Forgets the samples of one event, whose next ones are to replace them rather than add to them. */
void history_drop_event(struct history *history, uint32_t event);

/* Forgets all samples. */
void history_reset(struct history *history, uint64_t now_ns);

/* While frozen, history_shown() returns a snapshot. New samples still accumulate. */
void history_freeze(struct history *history, bool frozen);

const struct history_interval *history_shown(const struct history *history, bool since_start);

/*
 * If the tables have grown enough, prunes `total` (see prune.h) and rebuilds the tables with only
 * the entries still in use. Returns true if it did: all table ids are then invalid, as after
 * tables_reset(), so do not call it while a sample is being processed.
 */
bool history_compact(struct history *history);
