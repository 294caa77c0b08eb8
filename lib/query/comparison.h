/*
 * The comparison behind `prof diff`: matches the rows of two reports by the text of their keys, and
 * tests whether each change is larger than sampling error (noise).
 */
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
	const double *squares; /* sum of the squared periods, by bucket */
	/* The file name of each run; with fewer than two, the side is one run. */
	const id_vec *runs;
	uint64_t calls; /* if not 0, costs are those of a mean call instead of a mean run */
};

struct comparison_request {
	struct comparison_side sides[SIDE_COUNT];
	bool by_total; /* compare total cost, not self cost */
	bool by_share; /* compare shares of the whole, not the mean cost of a run */
};

struct change {
	const struct row *rows[SIDE_COUNT]; /* NULL on a side that lacks it */
	struct moments moments[SIDE_COUNT];
	double cost[SIDE_COUNT];  /* the mean of the runs or calls */
	double share[SIDE_COUNT]; /* in percent */
	double size;		  /* new minus old, in cost or share, whichever is compared */
	double growth;		  /* size as a percentage of the old value; infinite if that is 0 */
	double p_value;		  /* two-sided; see noise.h */
	enum verdict verdict;
	uint32_t id;
};

struct comparison {
	struct change whole;	    /* all samples together; always compared by cost */
	VEC(struct change) changes; /* significant ones first, then by size */
};

void comparison_init(struct comparison *comparison, const struct comparison_request *request);
void comparison_release(struct comparison *comparison);

const char *verdict_name(enum verdict verdict);
