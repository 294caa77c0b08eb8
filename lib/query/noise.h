/* Significance tests: whether sampling error alone explains a difference between two costs. */
#pragma once

#include <stddef.h>

/* The probability that comparing two profiles of the same workload reports any change at all. */
#define FALSE_ALARM_RATE 0.025

/* The sums of some samples' periods and of their squares. */
struct moments {
	double sum, squares;
};

/* One side of a comparison. */
struct observation {
	struct moments part, whole;
	double runs; /* how many runs the sums cover */
};

/* Two-sided p-values: the probability of a difference this large if the true values are equal. */
double p_value_of_cost(const struct observation *a, const struct observation *b);
double p_value_of_share(const struct observation *a, const struct observation *b);

/* Student's t-test on one value per run. 0 if there are too few runs to estimate a variance. */
double p_value_of_runs(const double *a, size_t a_count, const double *b, size_t b_count);

static inline void moments_add(struct moments *sum, struct moments more)
{
	sum->sum += more.sum;
	sum->squares += more.squares;
}
