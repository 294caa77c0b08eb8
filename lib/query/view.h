/* How a view chooses, groups and arranges samples. */
#pragma once

#include "lib/query/selection.h"

enum trees {
	TREES_NONE = 0,
	TREES_CALLERS = 1,
	TREES_CALLEES = 2,
};

struct view_settings {
	struct selection_rules rules;
	key_list keys; /* none means the command's default */
	unsigned int trees;
	bool any_tree;	/* -g did not say which */
	bool by_total;	/* --children */
	bool self_only; /* --no-children */
	bool no_inlines;
	bool has_limit, has_tree_limit;
	double limit, tree_limit; /* in percent */
};

/* The trees to show, with -g settled. */
unsigned int view_trees(const struct view_settings *view);

/* Whether sums must be kept by CPU. Conditions do not count, as they apply before the sums. */
bool view_needs_cpu(const struct view_settings *view);

/* A shallow copy of an event as the view has it: the wall clock has the losses of both its parts.
 */
struct profile_event view_event(const struct view_settings *view, const struct profile *profile,
				uint32_t number);

/* Once all samples are read: notes in the profile which filters and sort keys matched nothing. */
void view_note_hints(const struct view_settings *view, const struct selection *selection);

void view_settings_release(struct view_settings *view);
