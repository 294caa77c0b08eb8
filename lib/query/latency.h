/* How long the spans of each row took. */
#pragma once

#include "lib/query/grouping.h"

/* Some spans of one bucket of an aggregate that took about as long as each other. */
struct timing {
	uint64_t ns;
	uint64_t count;
	uint32_t bucket;
};

typedef VEC(struct timing) timing_list;

/* A percentile is the shortest time that so many of the spans did not exceed. */
struct latency {
	uint64_t min_ns, p50_ns, p90_ns, p99_ns, max_ns;
};

/* Zeroed means empty. */
struct latencies {
	VEC(timing_list) by_row; /* by its id; shortest first */
};

/*
 * Sorts the timings of the slice's buckets into the rows. Without `exact`, each bucket's spans
 * count as having its mean length, which is within 2% where contexts have a `length_class`.
 */
void latencies_init(struct latencies *latencies, struct grouping *grouping,
		    const struct slice *slice, const timing_list *exact);
void latencies_release(struct latencies *latencies);

struct latency latencies_of(const struct latencies *latencies, const struct row *row);

/* Of the spans that took from `from_ns` up to twice that; the first step starts at 0. */
struct histogram_step {
	uint64_t from_ns, to_ns;
	uint64_t count;
};

typedef VEC(struct histogram_step) histogram;

/* Appends the steps from the row's shortest span to its longest. */
void latencies_histogram(const struct latencies *latencies, const struct row *row, histogram *out);

/* What one span costs its target, and how much of that is in its time; 0 if unknown. */
struct span_cost {
	uint64_t whole_ns, inside_ns;
};

/* `seen` counts the event's samples before any filter. */
struct span_cost span_cost_of(const struct profile_event *event, uint64_t seen);

/* What a reader of a tally must know, each with its remedy. */
void caveats_of_spans(string_vec *out, const struct profile_event *event, const struct slice *slice,
		      uint64_t seen);
