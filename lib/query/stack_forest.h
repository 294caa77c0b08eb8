/*
 * The stacks of a slice as prefix trees of locations, from which call trees are derived. Stacks
 * share a tree if they have the same values of the context keys, and end in the same way.
 */
#pragma once

#include "lib/query/grouping.h"

/* The locations of a tree's top node, and of the node that stands for unknown callers. */
#define LOCATION_TOP UINT32_MAX
#define LOCATION_CUT (UINT32_MAX - 1)
#define LOCATION_DROPPED (UINT32_MAX - 2)

/* There can be millions. A parent comes before its children. */
struct forest_node {
	uint32_t parent; /* 0 for a top node */
	uint32_t location;
	uint32_t first_child, next_sibling;
	struct weight weight; /* of the stacks that end here or below */
};

/* A tree's nodes follow its top node. */
struct forest_tree {
	uint32_t top;
	uint32_t context_part; /* see struct row */
};

struct stack_forest {
	VEC(struct forest_node) nodes; /* from 1 */
	VEC(struct forest_tree) trees;
};

void stack_forest_init(struct stack_forest *forest, struct grouping *grouping,
		       const struct slice *slice);
void stack_forest_release(struct stack_forest *forest);

/* The weight of the stacks that end at the node. */
struct weight stack_forest_self(const struct stack_forest *forest, uint32_t node);

static inline void weight_subtract(struct weight *weight, struct weight part)
{
	weight->samples -= MIN(weight->samples, part.samples);
	weight->period -= MIN(weight->period, part.period);
}
