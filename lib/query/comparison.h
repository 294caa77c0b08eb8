/* The rows of two reports, matched by the text of their keys, with what changed beyond noise. */
#pragma once

#include "lib/query/grouping.h"
#include "lib/query/noise.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

enum verdict {
	VERDICT_NOISE,
	VERDICT_UP,
	VERDICT_DOWN
};

struct comparison_side {
	struct grouping *grouping;
	const struct slice *slice;
	const double *squares; /* of the periods, by bucket */
	const id_vec *runs;    /* their files' names; with fewer than two, the side is one run */
};

struct comparison_request {
	struct comparison_side sides[SIDE_COUNT];
	bool by_total; /* or by self cost */
	bool by_share; /* or by cost for each run */
};

struct change {
	const struct row *rows[SIDE_COUNT]; /* NULL on a side that lacks it */
	struct moments moments[SIDE_COUNT];
	double cost[SIDE_COUNT];  /* the mean of the runs */
	double share[SIDE_COUNT]; /* in percent */
	double size;		  /* new less old, of what is compared */
	double growth;		  /* the same in percent of the old; infinite from nothing */
	double chance;		  /* that sampling alone does as much */
	enum verdict verdict;
	uint32_t id;
};

struct comparison {
	struct change whole;	    /* always by cost */
	VEC(struct change) changes; /* those beyond noise first, and then the largest */
};

void comparison_init(struct comparison *comparison, const struct comparison_request *request);
void comparison_release(struct comparison *comparison);

const char *verdict_name(enum verdict verdict);
