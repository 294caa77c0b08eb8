/*
 * Bounds the number of series that a store makes of our samples. Pyroscope makes one of each
 * distinct set of attributes, apart from trace and span ids, and by default refuses new ones once a
 * tenant has had 5,000 in ten minutes. One label that holds a request's id would use them all up.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* Set the first group of members and leave the rest zero. It outlives the tables of any batch. */
struct series_limiter {
	uint64_t max_series; /* in each period of ten minutes; 0 for no limit */

	char *warning; /* set when values are first replaced */
	uint64_t period_start_ns;
	struct interner series, keys, values; /* as text, of the series of this period */
	id_vec value_count_by_key;
	struct buffer text;
};

void series_limiter_release(struct series_limiter *limiter);

/* Whether a store keeps this label with each sample instead of making series of it. */
bool series_ignores_label(const struct tables *tables, const struct value *label);

/*
 * Counts the context's series. Near the limit, a new one has "(other)" put for the labels with the
 * most values; at the limit, it loses its labels. The thread's name is treated as a label.
 */
void series_limiter_apply(struct series_limiter *limiter, struct tables *tables, uint64_t time_ns,
			  struct sample_context *context);
