/* The interface of a browser view, and helpers for building its sheet. */
#pragma once

#include "cmd/tui/link.h"
#include "cmd/tui/pane.h"
#include "cmd/view/settings.h"
#include "lib/query/calltree.h"
#include "lib/query/inlining.h"

/* The arguments of view.build. `slice` is never empty, except for the tally and locks views. */
struct build {
	struct sheet *sheet;
	const struct query *query;
	const struct view_settings *settings;
	struct symbolizer *symbolizer;
	const struct slice *slice;
	const string_vec *label_keys;
	const struct dataset *dataset; /* for a view of several events */
};

/* The arguments of view.compose, which fills a sheet from the UI thread's own state. */
struct compose {
	struct sheet *sheet;
	const struct summary *summary;
	const string_vec *output; /* the profiled command's last lines */
	bool is_live;
};

struct view {
	const char *title;
	const char *hints; /* KEY:MEANING pairs with spaces between them; _ is a space */
	bool needs_function;
	bool is_sortable;
	bool expands_stacks;

	/* Set one of these: `build` runs in the data thread, and `compose` in the UI thread. */
	void (*build)(const struct build *build);
	void (*compose)(const struct compose *compose);

	const struct pane_ops *pane;
};

extern const struct view functions_view, callers_view, callees_view, source_view, flame_view,
	labels_view, threads_view, modules_view, tally_view, locks_view, messages_view, help_view,
	timeline_view, events_view;
extern const struct view *const views[VIEW_COUNT];

/* A slice's rows, grouped by `keys`, heaviest first. It points into itself: do not move it. */
struct rows {
	key_list keys;
	struct grouping grouping;
	inlining inlining;
};

/* `keys` is a list as for -s. With `is_one_key`, it is one label key, which may contain commas. */
void rows_init(struct rows *rows, const struct build *build, const char *keys, bool is_one_key);
void rows_release(struct rows *rows);

/* Whether a row of this weight reaches --percent-limit. */
bool build_shows(const struct build *build, struct weight weight);

/* Adds an entry with one cell, which also identifies it. `text` is escaped here. */
uint32_t build_add_named(const struct build *build, uint32_t parent, const char *text,
			 struct entry entry);

/* Adds an entry whose one cell and one term are the row's value of that key. */
uint32_t build_add_value(const struct build *build, uint32_t parent, const struct rows *rows,
			 const struct row *row, size_t key_index);

/* A column for one of the keys, and an entry with a cell for each column. */
void build_add_column(const struct build *build, const struct rows *rows, size_t key_index);
void build_add_row(const struct build *build, const struct rows *rows, const struct row *row);

/* Makes Enter on the last entry filter by the row's value of that key. */
void build_add_term(const struct build *build, const struct rows *rows, const struct row *row,
		    size_t key_index);

/* Adds the descendants of a call tree's `node` under the entry `parent`, except for tiny ones. */
void build_add_branches(const struct build *build, const struct calltree *tree, uint32_t node,
			uint32_t parent);
