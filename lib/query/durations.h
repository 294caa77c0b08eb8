/*
 * The key `duration`. A span is recorded when it ends, after the samples inside it. So a first pass
 * over the recording lists the spans, and the second looks up the innermost one around each sample.
 */
#pragma once

#include "lib/profile/profile.h"

/* How finely samples are told apart by their durations once the filters have seen them. */
enum duration_detail {
	DURATIONS_DROPPED,
	DURATIONS_IN_BINS,    /* those of a histogram */
	DURATIONS_IN_CLASSES, /* see length_class_of() */
	DURATIONS_EXACT,
};

struct listed_span {
	uint64_t start_ns, end_ns;
	uint64_t task;
	uint32_t event;
	uint32_t outer; /* the position + 1 of the task's span that was open at its start, or 0 */
};

typedef VEC(uint64_t) duration_list;

/* Zeroed means empty. */
struct span_list {
	VEC(struct listed_span) spans;
	VEC(duration_list) by_event;
	bool is_sorted;
};

/* Takes each sample of the first pass. */
void span_list_add(struct span_list *list, const struct profile *profile,
		   const struct sample *sample);

/* The innermost span around the sample, which for a span's own sample is itself; or NULL. */
const struct listed_span *span_list_find(struct span_list *list, const struct profile *profile,
					 const struct sample *sample);

/* Returns the `duration` of a context. `span` may be NULL. */
uint32_t span_list_intern(const struct span_list *list, struct tables *tables,
			  const struct listed_span *span, enum duration_detail detail);

void span_list_release(struct span_list *list);

/* The bounds of a histogram's bins double, but restart at 1 us, 1 ms and 1 s to stay round. */
uint64_t duration_next_bound(uint64_t ns);

/* Appends the range of the bin that a duration is in. */
void duration_add_bin(struct buffer *out, uint64_t ns);

/* Compares a duration with the nearest-rank percentile of its event's spans, as COMPARE() does. */
int duration_compare_to_percentile(const struct span_duration *duration, double percent);
