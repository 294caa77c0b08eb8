/* Stacks as the view wants them shown, which is the same in every format. */
#pragma once

#include "lib/export/export.h"

#define NO_PLACE UINT32_MAX

/* One level of a shown stack. */
struct step {
	uint32_t name;	   /* a string */
	uint32_t location; /* in naming->places; NO_PLACE for a key's value and for "[stack cut]" */
};

typedef VEC(struct step) step_list;

struct name_weight {
	uint64_t self, total;
};

/* Stacks merged by name. Node 0 is the root, and a parent comes before its children. */
struct name_tree {
	struct table nodes; /* of struct name_node */
	VEC(struct name_weight) weights;
};

struct name_node {
	uint32_t parent, name;
};

/* For the buckets of one export. */
struct shaper {
	struct export_job *job;
	step_list steps; /* the last result, root first */
	id_vec locations, name_by_place;
	id_vec kept_by_bucket; /* how many steps outweigh the limit; empty if there is none */
	struct buffer text;
	bool names_functions;

	/* The caller may set this. A deeper stack keeps its leaf end, under "[stack cut]". */
	size_t max_depth;  /* 0 for no limit */
	bool was_too_deep; /* whether any stack has been cut for it */
};

void shaper_init(struct shaper *shaper, struct export_job *job);
void shaper_release(struct shaper *shaper);

/* Valid until the next call, and never empty. */
const step_list *shaper_stack(struct shaper *shaper, uint32_t bucket);

/* NULL for a made-up step. It moves when more frames are named. */
static inline const struct location *step_place(const struct export_job *job,
						const struct step *step)
{
	return step->location == NO_PLACE ? NULL
					  : &job->symbolizer->locations.items[step->location];
}

/* Of one event's stacks. */
void name_tree_init(struct name_tree *tree, struct shaper *shaper, uint32_t event);
void name_tree_release(struct name_tree *tree);

static inline const struct name_node *name_tree_node(const struct name_tree *tree, uint32_t node)
{
	return table_get(&tree->nodes, struct name_node, node);
}
