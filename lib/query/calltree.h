/*
 * Who calls a row, or what it calls, as trees of function names. A function that calls itself
 * directly shows once. A stack that misses its root hangs from a node that says so.
 */
#pragma once

#include "lib/query/grouping.h"

enum tree_direction {
	TREE_CALLERS,
	TREE_CALLEES,
};

struct tree_node {
	uint32_t name; /* a string; 0 in a root */
	uint32_t parent;
	uint32_t first_child, next_sibling; /* heaviest first */
	struct weight weight;
	bool in_kernel; /* as far as the first stack that led here says */
};

/* Zeroed means empty. Nodes are numbered from 1. */
struct calltree {
	VEC(struct tree_node) nodes;
	struct map children; /* by parent and name; all but the first of each */
	struct map roots;    /* by row id */
};

struct calltree_request {
	enum tree_direction direction;
	bool self_only;		/* only the samples whose leaf is in the row */
	const struct row *rows; /* those that need a tree */
	size_t row_count;
};

void calltree_init(struct calltree *tree, struct grouping *grouping, const struct slice *slice,
		   const struct calltree_request *request);
void calltree_release(struct calltree *tree);

/* The root for a row that was asked for. */
static inline uint32_t calltree_root(const struct calltree *tree, const struct row *row)
{
	return map_get(&tree->roots, row->id);
}

/* The name of the node that stands for the unknown callers of a stack that is not whole. */
extern const char calltree_cut_name[];
