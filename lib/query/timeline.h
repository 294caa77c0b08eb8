/* Keeps when the samples of an aggregate were taken, so that a view can show or choose times. */
#pragma once

#include "lib/query/aggregate.h"

/* Samples of one bucket that are close in time, or one that stands for an interval. */
struct timeline_cell {
	uint64_t start_ns, end_ns;
	uint64_t period;
	uint32_t bucket, samples;
};

struct timeline {
	struct sample_sink sink; /* takes the place of the aggregate's */
	struct aggregate *aggregate;
	const struct profile *profile;
	VEC(struct timeline_cell) cells;
	VEC(size_t) latest; /* by bucket: its last cell's position + 1 */
};

void timeline_init(struct timeline *timeline, struct aggregate *aggregate,
		   const struct profile *profile);
void timeline_release(struct timeline *timeline);

/* Fills `out` with the samples between those times. A wait counts only with its part in them. */
void timeline_cut(const struct timeline *timeline, uint64_t from_ns, uint64_t to_ns,
		  struct aggregate *out);
