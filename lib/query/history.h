/* A live run's samples, for the last few seconds and since the start, in bounded memory. */
#pragma once

#include "lib/query/aggregate.h"

/* The samples of a stretch of time. */
struct stretch {
	struct aggregate aggregate;
	uint64_t start_ns, end_ns;
};

/* It must not move. Samples go to `sink`, and show after the next history_advance(). */
struct history {
	struct sample_sink sink;
	struct tables *tables;
	uint64_t window_ns;
	uint64_t newest_ns; /* the time of the last sample */

	struct stretch open;
	VEC(struct stretch) intervals; /* those within the window, oldest first */
	struct stretch recent, total;
	bool frozen;
	struct stretch frozen_recent, frozen_total;
	size_t size_when_compacted;
};

void history_init(struct history *history, struct tables *tables, uint64_t window_ns,
		  uint64_t start_ns);
void history_release(struct history *history);

/* Ends an interval. The window becomes the whole intervals that come closest to its length. */
void history_advance(struct history *history, uint64_t now_ns);

/* Forgets all samples. */
void history_reset(struct history *history, uint64_t now_ns);

/* While it is frozen, history_shown() stays the same, and samples still add up behind it. */
void history_freeze(struct history *history, bool frozen);

const struct stretch *history_shown(const struct history *history, bool since_start);

/*
 * If the tables have grown enough, thins the totals and rebuilds the tables with only what is still
 * in use. True if so: all numbers are then void, as after tables_reset(). No sample may be under
 * way.
 */
bool history_compact(struct history *history);
