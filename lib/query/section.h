/* One event's part of a report, worked out and ready for any printer. */
#pragma once

#include "lib/query/calltree.h"
#include "lib/query/view.h"

struct section_request {
	const struct view_settings *view;
	const struct profile *profile;
	struct symbolizer *symbolizer;
	const struct aggregate *aggregate;
	uint32_t event;
	uint64_t seen;	  /* the event's samples before any filter */
	bool for_people;  /* show the rows that matter, rather than all */
	size_t most_rows; /* for people, unless the view has a limit; 0 for the usual number */
};

/* It must not move. */
struct section {
	const struct profile_event *event;
	struct profile_event viewed; /* what `event` points to; it borrows its strings */
	const struct tables *tables;
	uint64_t seen;
	key_list default_keys;
	struct slice slice;
	struct grouping grouping; /* sorted */
	size_t shown;		  /* the first so many rows are to be printed */
	bool has_totals;	  /* they can differ from self */
	bool is_overview;	  /* for people who have asked for nothing in particular */
	unsigned int trees;
	struct calltree callers, callees;
	uint64_t least_branch; /* the period below which a tree's branches are hidden */
};

void section_init(struct section *section, const struct section_request *request);
void section_release(struct section *section);

/* Appends the caveats of its event, and those of names if it shows any. */
void section_caveats(const struct section *section, string_vec *out);

/* The child of a tree's node after `after` (0 for the first) that is worth showing, or 0. */
uint32_t section_next_branch(const struct section *section, const struct calltree *tree,
			     uint32_t node, uint32_t after);
