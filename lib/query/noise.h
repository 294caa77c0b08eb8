/* Whether chance alone would explain a difference between two sampled costs. */
#pragma once

#include <stddef.h>

/* How often a comparison of two equal profiles may call anything a change. */
#define FALSE_ALARM_RATE 0.025

/* The sums of some samples' periods and of their squares. */
struct moments {
	double sum, squares;
};

/* One side of a comparison. */
struct observation {
	struct moments part, whole;
	double runs; /* that the sums are over */
};

/* Each gives the chance of a difference as large, in either direction, between equal sources. */
double p_value_of_cost(const struct observation *a, const struct observation *b);
double p_value_of_share(const struct observation *a, const struct observation *b);

/* From one value for each run, by Student's test. 0 if there are too few runs to have a spread. */
double p_value_of_runs(const double *a, size_t a_count, const double *b, size_t b_count);

static inline void moments_add(struct moments *sum, struct moments more)
{
	sum->sum += more.sum;
	sum->squares += more.squares;
}
