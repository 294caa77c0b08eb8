/* A sheet on the screen, with all that the user has done to it, which outlasts the sheet. */
#pragma once

#include "cmd/tui/request.h"
#include "cmd/tui/screen.h"
#include "cmd/tui/sheet.h"
#include "lib/base/units.h"
#include "lib/query/grouping.h"

struct line {
	uint32_t entry;
	uint32_t indent;
	bool is_open;
	bool continues; /* it has all of its parent's cost, and its indent */
};

/* Zeroed, it has no sheet yet. */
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
	struct map ranks;  /* by id: where it was, while the order is held */
	uint64_t moved_ns;

	/* For a flame graph. */
	uint64_t zoomed; /* an id, or 0 */
	int top_depth;
};

/* How a pane shows its sheet. All are called only while it has one. */
struct pane_ops {
	/* After a change of the search or the order, or of the sheet, which was `old` or NULL. */
	void (*arrange)(struct pane *pane, const struct sheet *old);
	void (*draw)(struct pane *pane);
	/* False leaves the request to the browser. */
	bool (*handle)(struct pane *pane, enum request request);
	void (*click)(struct pane *pane, int y, int x);
};

extern const struct pane_ops list_ops;

void pane_release(struct pane *pane);

/* The line of a list's column titles, and one of its lines. */
void list_draw_titles(const struct pane *pane, int y);
void list_draw_line(const struct pane *pane, const struct line *line, int y);

/* Appends `text`, escaped and broken at spaces into lines of at most `width` columns. */
void wrap_text(string_vec *lines, const char *text, int width);
