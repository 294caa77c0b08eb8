/* One event's section of a report: its sorted rows and call trees, ready for any output format. */
#pragma once

#include "lib/query/calltree.h"
#include "lib/query/inlining.h"
#include "lib/query/view.h"

struct section_request {
	const struct view_settings *view;
	const struct profile *profile;
	struct symbolizer *symbolizer;
	const struct aggregate *aggregate;
	uint32_t event;
	uint64_t seen;	      /* the event's samples before any filter */
	uint64_t seen_period; /* theirs; needed only if the view has absolute shares */
	bool for_people;      /* for text output: show only the top rows */
	/*
	 * The row limit with `for_people`, unless the view has a percent limit; 0 for the default.
	 */
	size_t max_rows;
	/* If set, it chooses among the samples. Its first argument is the profile's tables. */
	bool (*accept)(void *tables, const struct sample_context *context);
};

/* Points into itself, so it must not move after section_init(). */
struct section {
	const struct profile_event *event;
	struct profile_event viewed; /* what `event` points to; it borrows its strings */
	const struct tables *tables;
	uint64_t seen;
	uint64_t whole; /* the period that is shown as 100% */
	key_list default_keys;
	struct slice slice;
	struct grouping grouping; /* sorted */
	inlining inlining;
	bool has_full_names;
	size_t shown;	  /* how many rows, from the first, are to be printed */
	bool has_totals;  /* totals were computed, and can differ from self costs */
	bool is_overview; /* text output with no sort keys and no trees requested */
	bool is_of_one_function;
	growth_by_row growth; /* for heap-live, if the view has asked for it; else empty */
	unsigned int trees;
	struct calltree callers, callees;
	uint64_t least_branch; /* the period below which a tree's branches are hidden */
};

void section_init(struct section *section, const struct section_request *request);
void section_release(struct section *section);

/* Appends the event's warnings and, if function names are shown, those about missing symbols. */
void section_caveats(const struct section *section, string_vec *out);

/*
 * The child of `node` that follows `after` (0 for the first child). Returns 0 if there is none, or
 * if it is lighter than `least_branch`.
 */
uint32_t section_next_branch(const struct section *section, const struct calltree *tree,
			     uint32_t node, uint32_t after);
