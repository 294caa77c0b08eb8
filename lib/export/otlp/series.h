/*
 * Limits the number of time series that a profile store creates from our samples. Pyroscope creates
 * one for each distinct set of attributes, apart from trace and span ids, and by default rejects
 * new ones once a tenant has had 5,000 in ten minutes. A single label that holds a request id would
 * use them all up.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* It keeps text, not table ids, so it stays valid from one batch's tables to the next. */
struct series_limiter {
	uint64_t max_series; /* in each period of ten minutes; 0 for no limit */

	char *warning; /* set when values are first replaced */
	uint64_t period_start_ns;
	struct interner series, keys, values; /* as text, of the series of this period */
	id_vec value_count_by_key;
	struct buffer text;
};

static inline struct series_limiter series_limiter_of(uint64_t max_series)
{
	return (struct series_limiter){ .max_series = max_series };
}

void series_limiter_release(struct series_limiter *limiter);

/* Whether a store keeps this label with each sample instead of making series of it. */
bool series_ignores_label(const struct tables *tables, const struct value *label);

/*
 * Counts the context's series, and changes the context if a new series would exceed the limit. Near
 * the limit, the labels with the most distinct values become "(other)". At the limit, the labels
 * are dropped. The thread's name is treated as a label.
 */
void series_limiter_apply(struct series_limiter *limiter, struct tables *tables, uint64_t time_ns,
			  struct sample_context *context);
