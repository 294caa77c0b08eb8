/*
 * A sheet as it is shown, with the user's cursor, search, sort order, expanded branches and zoom.
 * That state refers to entries by id, so it survives when a new sheet replaces the old one.
 */
#pragma once

#include "cmd/tui/request.h"
#include "cmd/tui/screen.h"
#include "cmd/tui/sheet.h"
#include "lib/base/units.h"
#include "lib/query/grouping.h"
#include "lib/symbol/short_name.h"

struct line {
	uint32_t entry;
	uint32_t indent;
	bool is_open;
	bool continues; /* it has all of its parent's cost, so it is not indented further */
};

/* A zeroed pane is valid, and has no sheet yet. */
struct pane {
	struct sheet *sheet;
	int y, height;
	uint32_t cursor; /* an entry, or 0 if there is none */
	uint64_t chosen; /* the id of the entry that the user moved to, which the cursor follows */
	char *search;	 /* or NULL */

	/* For a list. */
	VEC(struct line) lines;
	size_t cursor_line, top_line;
	int first_line_y;
	bool is_sorted;
	enum row_order order;
	bool all_open;
	struct map opened; /* by id: 1 + whether it is open */
	struct map ranks;  /* by id: 1 + its previous line, while the order is held */
	uint64_t moved_ns;

	struct name_set names; /* of the lines on the screen */

	/* For the timeline. */
	int column, range_start; /* the latter + 1, or 0 if no range is marked */
	uint64_t from_ns, to_ns; /* that range */

	/* For a flame graph. */
	uint64_t zoomed; /* an id, or 0 */
	int top_depth;
};

/* How a pane shows its sheet. These are called only while the pane has a sheet. */
struct pane_ops {
	/*
	 * Recomputes the layout after the search, the sort order or the sheet has changed. `old` is
	 * the sheet that was replaced, or NULL.
	 */
	void (*arrange)(struct pane *pane, const struct sheet *old);
	void (*draw)(struct pane *pane);
	/* Returns false if the browser should handle the request instead. */
	bool (*handle)(struct pane *pane, enum request request);
	void (*click)(struct pane *pane, int y, int x);
};

extern const struct pane_ops list_ops;

void pane_release(struct pane *pane);

/* Draw a list's column titles, or one of its lines, on screen line `y`. */
void list_draw_titles(const struct pane *pane, int y);
void list_draw_line(const struct pane *pane, const struct line *line, int y);
