/* Percentiles and histograms of span durations, for each row of a report. */
#pragma once

#include "lib/query/grouping.h"

/* `count` spans of one aggregate bucket that each took about `ns`. */
struct timing {
	uint64_t ns;
	uint64_t count;
	uint32_t bucket;
};

typedef VEC(struct timing) timing_list;

/* Nearest-rank percentiles: pN is the least duration that N% of the spans did not exceed. */
struct latency {
	uint64_t min_ns, p50_ns, p90_ns, p99_ns, max_ns;
};

/* Zeroed means empty. */
struct latencies {
	VEC(timing_list) by_row; /* by row id; each list is sorted shortest first */
};

/*
 * Distributes the timings of the slice's buckets among the rows. If `exact` is NULL, each span
 * counts as having its bucket's mean duration, which is within 2% if contexts have a
 * `length_class`.
 */
void latencies_init(struct latencies *latencies, struct grouping *grouping,
		    const struct slice *slice, const timing_list *exact);
void latencies_release(struct latencies *latencies);

struct latency latencies_of(const struct latencies *latencies, const struct row *row);

/*
 * The number of spans that took from `from_ns` to just under `to_ns`, which is about twice as long.
 * The lowest bin starts at 0.
 */
struct histogram_bin {
	uint64_t from_ns, to_ns;
	uint64_t count;
};

typedef VEC(struct histogram_bin) histogram;

/* Appends the bins from the row's shortest span to its longest. */
void latencies_histogram(const struct latencies *latencies, const struct row *row, histogram *out);

/*
 * The probe overhead of one span, and the part of it included in the span's duration; 0 if unknown.
 */
struct span_cost {
	uint64_t whole_ns, inside_ns;
};

/* `seen` counts the event's samples before any filter. */
struct span_cost span_cost_of(const struct profile_event *event, uint64_t seen);

/* Appends the warnings that `prof tally` prints for a span event, each with its remedy. */
void caveats_of_spans(string_vec *out, const struct profile_event *event, const struct slice *slice,
		      uint64_t seen);
