/*
 * Pruning bounds the number of buckets in an aggregate that would otherwise grow for ever, as in
 * `prof top`. No cost is dropped: the lightest threads, label values and callers are replaced by
 * "(other)", which shows as a row like any other. A "folded" thread is one whose pid and tid have
 * been replaced in this way.
 */
#pragma once

#include "lib/query/aggregate.h"

/* How many of each kind are kept unchanged. Those with the most samples are kept. */
struct prune_limits {
	/* These are in addition to the active ones. `names` counts comms and cgroup paths. */
	size_t threads, names, label_values;
	size_t stacks_of_folded_threads, leaves_of_folded_threads;
	size_t stacks;	 /* the others keep only their leaf */
	size_t contexts; /* the others keep only their event and CPU */
};

extern const struct prune_limits default_prune_limits;

/* The threads and label values in `active` are left alone. Adds a few entries to `tables`. */
void aggregate_prune(struct aggregate *aggregate, const struct aggregate *active,
		     struct tables *tables, const struct prune_limits *limits);
