/* The table of counts with which a report of many events starts. */
#pragma once

#include "lib/query/aggregate.h"
#include "lib/query/selection.h"

enum {
	MOST_EVENTS_WITHOUT_SUMMARY = 5
};

struct event_count {
	uint32_t event;
	struct weight weight;
};

typedef VEC(struct event_count) event_counts;

/* Lists the events that the selection wants, in the recording's order. */
void event_counts_init(event_counts *counts, const struct selection *selection,
		       const struct aggregate *aggregate);

/* Sorts the counts, the most samples first, and prints those that have any. */
void print_event_summary(FILE *out, const struct profile *profile, event_counts *counts);
