/* The stacks of one or two profiles in one tree, with text that is safe to show. */
#pragma once

#include "lib/export/shape.h"
#include "lib/profile/code_kind.h"

/* `name`, `module` and `file` are ids in flame_stacks.strings. */
struct flame_frame {
	uint32_t name, module, file;
	uint32_t holder; /* likewise, the function that it was inlined into, if that is known */
	uint32_t line;
	uint16_t kind, inlined;
};

struct flame_stacks {
	struct interner strings;
	struct table frames; /* of struct flame_frame */
	struct table nodes;  /* of struct stack_node */
	struct buffer scratch;
};

void flame_stacks_init(struct flame_stacks *stacks);
void flame_stacks_release(struct flame_stacks *stacks);

/* Interns the text, with escapes for control characters and for what is not UTF-8. */
uint32_t flame_stacks_text(struct flame_stacks *stacks, struct bytes text);

/*
 * Sets `order` to the indexes of `nodes`, sorted by their stacks' frame names, which are compared
 * from the leaf if `from_leaves` and otherwise from the root.
 */
void flame_stacks_sort(const struct flame_stacks *stacks, const id_vec *nodes, bool from_leaves,
		       id_vec *order);

/* Adds the job's stacks as `view` shapes them, and sets `nodes` to the leaf of each bucket. */
void flame_stacks_add(struct flame_stacks *stacks, const struct export_job *job,
		      const struct export_view *view, id_vec *nodes);
