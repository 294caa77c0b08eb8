/*
 * Bounds the variety of an aggregate that grows for ever. No cost is dropped: the detail that goes
 * is replaced by "(other)", which shows as a row like any other.
 */
#pragma once

#include "lib/query/aggregate.h"

/* How many of each keep their detail, the heaviest first. */
struct thinning_limits {
	/* Besides those that are still active. Names are those of commands and cgroups. */
	size_t threads, names, label_values;
	size_t stacks_of_folded_threads, leaves_of_folded_threads;
	size_t stacks;	 /* the others keep only their leaf */
	size_t contexts; /* the others keep only their event and CPU */
};

extern const struct thinning_limits usual_thinning;

/* The threads and label values in `active` are left alone. Adds a few entries to `tables`. */
void aggregate_thin(struct aggregate *aggregate, const struct aggregate *active,
		    struct tables *tables, const struct thinning_limits *limits);
