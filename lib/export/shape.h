/*
 * The shaper turns a bucket's stack into the list of frames that an export shows, in the same way
 * for every format. It applies `struct export_view`: it adds root frames for keys such as comm,
 * inverts the stack, marks a stack that is not whole, and drops branches below the percent limit.
 */
#pragma once

#include "lib/export/export.h"

#define NO_LOCATION UINT32_MAX

/* One frame of a stack as it is shown: a function, which may be inlined, or a synthetic frame. */
struct shown_frame {
	uint32_t name; /* a string */
	/*
	 * Index in symbolizer->locations; NO_LOCATION for a synthetic frame, such as a key's value
	 * or "[stack cut]".
	 */
	uint32_t location;
};

typedef VEC(struct shown_frame) shown_stack;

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

struct shaper {
	struct export_job *job;
	struct frame_filter frames;
	shown_stack stack; /* the last result, root first */
	id_vec locations, name_by_location;
	id_vec kept_by_bucket; /* how many frames reach the percent limit; empty without a limit */
	struct buffer text;
	bool names_functions;

	/*
	 * The caller may set this. A deeper stack keeps its innermost frames, under "[stack cut]".
	 */
	size_t max_depth;  /* 0 for no limit */
	bool was_too_deep; /* whether max_depth has cut any stack */
};

void shaper_init(struct shaper *shaper, struct export_job *job);
void shaper_release(struct shaper *shaper);

/* Returns the bucket's frames. The list is never empty, and is valid until the next call. */
const shown_stack *shaper_stack(struct shaper *shaper, uint32_t bucket);

/* NULL for a synthetic frame. The pointer is valid until the symbolizer resolves another frame. */
static inline const struct location *shown_frame_location(const struct export_job *job,
							  const struct shown_frame *shown)
{
	return shown->location == NO_LOCATION ? NULL
					      : &job->symbolizer->locations.items[shown->location];
}

/* Builds the tree of one event's stacks. */
void name_tree_init(struct name_tree *tree, struct shaper *shaper, uint32_t event);
void name_tree_release(struct name_tree *tree);

static inline const struct name_node *name_tree_node(const struct name_tree *tree, uint32_t node)
{
	return table_get(&tree->nodes, struct name_node, node);
}
