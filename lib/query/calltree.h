/*
 * The caller or callee tree of each row of a report, with one node for each function name. Direct
 * recursion is collapsed into one node. A stack that is not whole gets a "[stack cut]" node as its
 * outermost caller.
 */
#pragma once

#include "lib/profile/code_kind.h"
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
	/* These are taken from one of the stacks that reach this node. */
	uint8_t kind; /* enum box_kind */
	bool is_inlined;
};

/* Zeroed means empty. Nodes are numbered from 1. */
struct calltree {
	VEC(struct tree_node) nodes;
	struct map roots; /* by row id */
};

struct calltree_request {
	enum tree_direction direction;
	bool self_only;		/* only the samples whose leaf is in the row */
	const struct row *rows; /* the rows to build trees for */
	size_t row_count;
	uint64_t least_period; /* lighter branches are left out */
};

void calltree_init(struct calltree *tree, struct grouping *grouping, const struct slice *slice,
		   const struct calltree_request *request);
void calltree_release(struct calltree *tree);

/* The root node of the tree of one of the request's rows. */
static inline uint32_t calltree_root(const struct calltree *tree, const struct row *row)
{
	return map_get(&tree->roots, row->id);
}

/* The name of the node that stands for the unknown callers of a stack that is not whole. */
extern const char calltree_cut_name[], calltree_dropped_name[];
