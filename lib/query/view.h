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
	char *tree_function; /* the only function whose rows and trees are shown, or NULL */
	bool any_tree;	     /* -g was given without saying callers or callees */
	bool by_total;	     /* --children */
	bool self_only;	     /* --no-children */
	bool no_inlines;
	bool full_names;	  /* in text; JSON and CSV always have them */
	bool has_absolute_shares; /* they are of all samples, not of those that pass the filters */
	bool has_limit, has_tree_limit;
	double limit, tree_limit; /* in percent */
};

/* Call it before the first sample. It sets the `fields` and `durations` of the rules. */
void view_choose_fields(struct view_settings *view);

/* The trees to show. A bare -g means callees with --children, and otherwise callers. */
unsigned int view_trees(const struct view_settings *view);

/* Whether the aggregate must keep CPUs apart. --where does not need that: it applies earlier. */
bool view_needs_cpu(const struct view_settings *view);

/*
 * A shallow copy of the event with index `number`. With --wall-clock, its lost count includes the
 * clock event's as well as the off-CPU event's.
 */
struct profile_event view_event(const struct view_settings *view, const struct profile *profile,
				uint32_t number);

/*
 * Call it after all samples. Adds a note to the profile for each filter or key that matched
 * nothing.
 */
void view_note_hints(const struct view_settings *view, const struct selection *selection);

void view_settings_release(struct view_settings *view);
