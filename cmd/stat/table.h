/* What `prof stat` prints: the mean of each count over the runs, and figures derived from them. */
#pragma once

#include "lib/count/run.h"

/* The running mean and variance of a series, by Welford's method. Zeroed means empty. */
struct series {
	uint64_t count;
	long double mean, squares;
};

/* The standard error of the mean, which is what perf shows after "+-". */
double series_error(const struct series *series);
double series_error_percent(const struct series *series);

struct stat_row {
	const struct event *event;
	struct series counts; /* scaled, of the runs in which it had a counter */
	struct reading sum;
};

struct stat_table {
	VEC(struct stat_row) rows;
	struct series elapsed_ns, user_ns, system_ns;
	uint64_t end_ns;
};

void stat_table_add(struct stat_table *table, const struct event_list *events,
		    const struct count_result *result);

/* Why a row has no count, such as "<not supported>"; or NULL. */
const char *stat_row_absence(const struct stat_row *row);

struct metric {
	double value;
	const char *unit; /* NULL if the row has none */
	int decimals;
	bool is_percent;
};

struct metric stat_row_metric(const struct stat_table *table, const struct stat_row *row);
