/* Shows a sheet as a scrolling list, with sorting, searching and collapsible branches. */
#include "cmd/tui/pane.h"
#include "cmd/wrap.h"

/* In prof top, rows keep their order this long after the cursor moves, so they can be selected. */
#define HOLD_ORDER_NS (4 * NS_PER_S)

enum {
	MAX_REMARK_LINES = 4
};

struct layout {
	struct pane *pane;
	const struct sheet *sheet;
	VEC(bool) is_found; /* by entry, during a search: it or a descendant matches */
	id_vec pending;
};

static int compare_names(const struct sheet *sheet, uint32_t a, uint32_t b)
{
	int order = 0;

	for (size_t column = sheet->column_count; !order && column--;)
		order = strverscmp(sheet_cell(sheet, a, column), sheet_cell(sheet, b, column));
	return order;
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct pane *pane = context;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct entry *a = &pane->sheet->entries.items[i], *b = &pane->sheet->entries.items[j];
	/* An entry without a rank has 0, which wraps around to the maximum and so sorts last. */
	int order = COMPARE(map_get(&pane->ranks, a->id) - 1, map_get(&pane->ranks, b->id) - 1);

	if (order || a->is_heading)
		return order ?: COMPARE(i, j);
	if (pane->order == ORDER_BY_NAME)
		order = compare_names(pane->sheet, i, j);
	else if (pane->order == ORDER_BY_SELF && pane->sheet->figures == FIGURES_SELF_AND_TOTAL)
		order = COMPARE(b->self.period, a->self.period);
	return order ?: COMPARE(b->total.period, a->total.period) ?: COMPARE(i, j);
}

static void find_matches(struct layout *l)
{
	for (uint32_t entry = l->sheet->entries.count; --entry;) {
		bool *is_found = vec_at(&l->is_found, entry);

		*is_found = *is_found || sheet_matches(l->sheet, entry, l->pane->search);
		l->is_found.items[l->sheet->entries.items[entry].parent] |= *is_found;
	}
}

static bool is_open(const struct pane *pane, const struct entry *entry)
{
	uint64_t choice = map_get(&pane->opened, entry->id);

	return entry->first_child &&
	       (pane->search || (choice ? choice - 1 : pane->all_open || entry->is_open));
}

/* An only child that has all of its parent's cost keeps its indent, so deep stacks fit. */
static void add_children(struct layout *l, uint32_t parent, uint32_t indent)
{
	const struct entry *entries = l->sheet->entries.items;
	size_t first = l->pending.count;

	for (uint32_t child = entries[parent].first_child; child;
	     child = entries[child].next_sibling)
		if (!l->is_found.count || l->is_found.items[child])
			vec_push(&l->pending, child);
	if (l->pane->is_sorted && l->pending.count > first + 1)
		qsort_r(l->pending.items + first, l->pending.count - first, sizeof(uint32_t),
			compare_entries, l->pane);
	for (size_t i = first; i < l->pending.count; i++) {
		const struct entry *entry = &entries[l->pending.items[i]];
		bool continues = parent && entries[parent].parent &&
				 entry->total.period == entries[parent].total.period;
		struct line line = { l->pending.items[i], indent - continues,
				     is_open(l->pane, entry), continues };

		vec_push(&l->pane->lines, line);
		if (line.is_open)
			add_children(l, line.entry, line.indent + 1);
	}
	l->pending.count = first;
}

static void set_cursor(struct pane *pane, size_t line)
{
	pane->cursor_line = MIN(line, MAX(pane->lines.count, 1) - 1);
	pane->cursor = pane->lines.count ? pane->lines.items[pane->cursor_line].entry : 0;
}

static void move_to(struct pane *pane, size_t line)
{
	set_cursor(pane, line);
	pane->chosen = pane->sheet->entries.items[pane->cursor].id;
	pane->moved_ns = clock_now_ns();
}

/* Returns the line that shows `entry`, or `fallback` if it is not shown. */
static size_t line_of(const struct pane *pane, uint32_t entry, size_t fallback)
{
	for (size_t i = 0; entry && i < pane->lines.count; i++)
		if (pane->lines.items[i].entry == entry)
			return i;
	return fallback;
}

static void hold_order(struct pane *pane, const struct sheet *old)
{
	map_release(&pane->ranks);
	if (!pane->chosen || clock_now_ns() - pane->moved_ns > HOLD_ORDER_NS)
		return;
	for (size_t i = 0; i < pane->lines.count; i++)
		map_put(&pane->ranks, old->entries.items[pane->lines.items[i].entry].id, i + 1);
}

/* The first match, or without a search the first line that is not an open heading. */
static size_t first_match(const struct pane *pane)
{
	for (size_t i = 0; i < pane->lines.count; i++) {
		uint32_t entry = pane->lines.items[i].entry;

		if (pane->search ? sheet_matches(pane->sheet, entry, pane->search)
				 : !pane->sheet->entries.items[entry].is_heading ||
					   !pane->lines.items[i].is_open)
			return i;
	}
	return 0;
}

static void list_arrange(struct pane *pane, const struct sheet *old)
{
	struct layout l = { pane, pane->sheet, { 0 }, { 0 } };
	size_t on_screen = pane->cursor_line - MIN(pane->top_line, pane->cursor_line);

	if (old)
		hold_order(pane, old);
	if (pane->search)
		find_matches(&l);
	pane->lines.count = 0;
	add_children(&l, 0, 0);
	vec_release(&l.is_found);
	vec_release(&l.pending);
	/* If the list is scrolled to the top, keep it there, so the hottest rows stay visible. */
	if (!pane->top_line)
		on_screen = SIZE_MAX;
	if (!pane->chosen && !pane->search && pane->sheet->first_choice) {
		pane->chosen = pane->sheet->entries.items[pane->sheet->first_choice].id;
		on_screen = pane->height / 2;
	}
	set_cursor(pane,
		   line_of(pane, sheet_find(pane->sheet, pane->chosen),
			   pane->chosen && !pane->search ? pane->cursor_line : first_match(pane)));
	pane->top_line = pane->cursor_line - MIN(on_screen, pane->cursor_line);
}

static int draw_remarks(const struct pane *pane, int y)
{
	SCOPED(string_vec_release) string_vec lines = { 0 };

	vec_for(remark, &pane->sheet->remarks)
		wrap_text(&lines, *remark, screen_width() - 2);
	for (size_t i = 0; i < MIN(lines.count, MAX_REMARK_LINES); i++)
		pen_printf(&(struct pen){ y++, 1, screen_width() }, STYLE_WARNING, "%s",
			   lines.items[i]);
	return y;
}

static size_t page_size(const struct pane *pane)
{
	return MAX(pane->y + pane->height - pane->first_line_y, 1);
}

static void list_draw(struct pane *pane)
{
	list_draw_titles(pane, pane->y);
	pane->first_line_y = draw_remarks(pane, pane->y + 1);

	size_t page = page_size(pane), count = pane->lines.count;

	pane->top_line = MIN(MIN(pane->top_line, count - MIN(page, count)), pane->cursor_line);
	if (pane->cursor_line >= pane->top_line + page)
		pane->top_line = pane->cursor_line + 1 - page;
	name_set_release(&pane->names);
	for (size_t i = 0; i < page && pane->top_line + i < count; i++)
		for (size_t column = 0; column < pane->sheet->column_count; column++)
			if (pane->sheet->columns[column].holds_functions)
				name_set_add(&pane->names,
					     sheet_cell(pane->sheet,
							pane->lines.items[pane->top_line + i].entry,
							column));
	for (size_t i = 0; i < page && pane->top_line + i < count; i++)
		list_draw_line(pane, &pane->lines.items[pane->top_line + i],
			       pane->first_line_y + (int)i);
}

static void set_open(struct pane *pane, bool open)
{
	move_to(pane, pane->cursor_line);
	map_put(&pane->opened, pane->chosen, 1 + open);
	list_arrange(pane, NULL);
}

/* Moves to the next or previous search match, or without a search, line with cost. Wraps around. */
static void move_to_next(struct pane *pane, bool forward)
{
	size_t count = pane->lines.count;

	for (size_t offset = 1; offset <= count; offset++) {
		size_t line = (pane->cursor_line + (forward ? offset : count - offset)) % count;
		uint32_t entry = pane->lines.items[line].entry;

		if (pane->search ? sheet_matches(pane->sheet, entry, pane->search)
				 : pane->sheet->entries.items[entry].total.samples) {
			move_to(pane, line);
			return;
		}
	}
}

static bool handle_branch(struct pane *pane, enum request request)
{
	const struct entry *entry = &pane->sheet->entries.items[pane->cursor];
	bool open = pane->lines.items[pane->cursor_line].is_open;

	if (request == REQUEST_LEFT && (!open || pane->search)) {
		move_to(pane, line_of(pane, entry->parent, pane->cursor_line));
	} else if (request == REQUEST_RIGHT && open) {
		move_to(pane, pane->cursor_line + 1);
	} else if (request == REQUEST_LEFT || request == REQUEST_RIGHT ||
		   request == REQUEST_TOGGLE || (request == REQUEST_ENTER && !entry->term_count)) {
		set_open(pane, !open);
	} else if (request == REQUEST_EXPAND_ALL) {
		pane->all_open = !pane->all_open;
		map_release(&pane->opened);
		list_arrange(pane, NULL);
	} else {
		return false;
	}
	return true;
}

static bool list_handle(struct pane *pane, enum request request)
{
	size_t line = pane->cursor_line, page = page_size(pane);

	if (!pane->cursor)
		return false;
	switch (request) {
	case REQUEST_UP:
	case REQUEST_DOWN:
		move_to(pane, request == REQUEST_DOWN ? line + 1 : line - MIN(line, 1));
		return true;
	case REQUEST_PAGE_UP:
		pane->top_line -= MIN(pane->top_line, page);
		move_to(pane, line - MIN(line, page));
		return true;
	case REQUEST_PAGE_DOWN:
		pane->top_line += page;
		move_to(pane, line + page);
		return true;
	case REQUEST_FIRST:
	case REQUEST_LAST:
		move_to(pane, request == REQUEST_FIRST ? 0 : SIZE_MAX);
		/* Back at the top of a table, the cursor again stays with whatever is hottest. */
		if (request == REQUEST_FIRST && !pane->sheet->first_choice && !pane->sheet->is_tree)
			pane->chosen = 0;
		return true;
	case REQUEST_NEXT:
	case REQUEST_PREVIOUS:
		move_to_next(pane, request == REQUEST_NEXT);
		return true;
	default:
		return pane->sheet->is_tree && handle_branch(pane, request);
	}
}

static void list_click(struct pane *pane, int y, int x UNUSED)
{
	if (y >= pane->first_line_y &&
	    pane->top_line + (y - pane->first_line_y) < pane->lines.count)
		move_to(pane, pane->top_line + (y - pane->first_line_y));
}

const struct pane_ops list_ops = { list_arrange, list_draw, list_handle, list_click };
