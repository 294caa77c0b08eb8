/*
 * A flame graph with its root at the top. Siblings are in the order of their names, so a live graph
 * keeps its shape. The zoomed box and its callers take the whole width.
 */
#include "cmd/tui/view.h"

enum {
	ROOT = 1, /* the entry for all samples */
	MIN_NAMED_WIDTH = 3,
	LONG_TRUNK = 10,
};

struct box {
	uint32_t entry;
	int depth, x, width;
	enum style style;
};

typedef VEC(struct box) box_list;

/*
 * Most stacks start with a long chain of calls that over 90% of the samples share. Returns the last
 * entry of that chain, where the cursor starts, or 0 if the chain is short.
 */
static uint32_t end_of_long_trunk(const struct sheet *sheet)
{
	const struct entry *entries = sheet->entries.items;
	uint32_t end = ROOT, length = 0;

	for (uint32_t next; (next = entries[end].first_child) &&
			    entries[next].total.period > sheet->whole.period / 10 * 9;
	     length++)
		end = next;
	return length >= LONG_TRUNK ? end : 0;
}

static uint32_t widest_of(struct sheet *sheet, const char *function)
{
	uint32_t name = function ? sheet_keep(sheet, function) : 0, widest = 0;

	vec_for(entry, &sheet->entries)
		if (name && entry->function == name &&
		    (!widest || entry->total.period > sheet->entries.items[widest].total.period))
			widest = entry - sheet->entries.items;
	return widest;
}

static void build_flame(const struct build *b)
{
	SCOPED(rows_release) struct rows rows;
	SCOPED(calltree_release) struct calltree tree;
	const struct grouping *grouping = &rows.grouping;

	rows_init(&rows, b, "comm", false);
	calltree_init(&tree, &rows.grouping, b->slice,
		      &(struct calltree_request){ .direction = TREE_CALLEES,
						  .rows = grouping->rows.items,
						  .row_count = grouping->rows.count });
	b->sheet->figures = FIGURES_SELF_AND_TOTAL;
	sheet_add_column(b->sheet, "Function", true);
	build_add_named(b, 0, "all", (struct entry){ .total = b->slice->weight });
	vec_for(row, &grouping->rows)
		build_add_branches(b, &tree, calltree_root(&tree, row),
				   build_add_value(b, ROOT, &rows, row, 0));
	b->sheet->first_choice =
		widest_of(b->sheet, b->query->focus.function) ?: end_of_long_trunk(b->sheet);
}

static int compare_by_name(const void *a, const void *b, void *sheet)
{
	return strcmp(sheet_cell(sheet, *(const uint32_t *)a, 0),
		      sheet_cell(sheet, *(const uint32_t *)b, 0));
}

static enum style style_of(const struct pane *pane, uint32_t number, size_t shade)
{
	const struct entry *entry = &pane->sheet->entries.items[number];

	if (number == pane->cursor)
		return STYLE_FLAME_SELECTED;
	if (pane->search && sheet_matches(pane->sheet, number, pane->search))
		return STYLE_FLAME_MATCH;
	if (!entry->function)
		return STYLE_FLAME_OUTER;
	return entry->kind == BOX_OTHER
		       ? STYLE_FLAME_OUTER
		       : STYLE_FLAME + entry->kind * STYLE_SHADES + shade % STYLE_SHADES;
}

/* `left` is in columns, and `scale` in columns per unit of period. */
static void add_boxes(box_list *boxes, const struct pane *pane, uint32_t parent, int depth,
		      double left, double scale)
{
	SCOPED(drop_vec) id_vec children = { 0 };
	const struct entry *entries = pane->sheet->entries.items;
	size_t shade = depth;

	for (uint32_t child = entries[parent].first_child; child;
	     child = entries[child].next_sibling)
		vec_push(&children, child);
	if (children.count)
		qsort_r(children.items, children.count, sizeof(uint32_t), compare_by_name,
			pane->sheet);
	vec_for(child, &children) {
		double right = left + scale * (double)entries[*child].total.period;
		int x = (int)(left + 0.5), width = (int)(right + 0.5) - x;

		if (width > 0) {
			vec_push(boxes, (struct box){ *child, depth, x, width,
						      style_of(pane, *child, shade++) });
			add_boxes(boxes, pane, *child, depth + 1, left, scale);
		}
		left = right;
	}
}

static uint32_t zoomed_entry(const struct pane *pane)
{
	return sheet_find(pane->sheet, pane->zoomed) ?: ROOT;
}

/* Computes the visible boxes. Boxes of the same depth are listed from left to right. */
static void lay_out(box_list *boxes, const struct pane *pane)
{
	const struct entry *entries = pane->sheet->entries.items;
	uint32_t zoomed = zoomed_entry(pane);
	int depth = 0;

	if (pane->sheet->entries.count <= ROOT)
		return;
	for (uint32_t entry = zoomed; entry; entry = entries[entry].parent)
		depth++;
	for (uint32_t entry = zoomed, level = depth; entry; entry = entries[entry].parent) {
		enum style style = style_of(pane, entry, --level);
		bool is_dimmed = entry != zoomed && style < STYLE_FLAME_OUTER;

		vec_push(boxes, (struct box){ entry, (int)level, 0, screen_width(),
					      is_dimmed ? STYLE_FLAME_OUTER : style });
	}
	add_boxes(boxes, pane, zoomed, depth, 0,
		  screen_width() / (double)(entries[zoomed].total.period ?: 1));
}

static const struct box *box_of(const box_list *boxes, uint32_t entry)
{
	vec_for(box, boxes)
		if (box->entry == entry)
			return box;
	return NULL;
}

static void choose(struct pane *pane, uint32_t entry)
{
	pane->cursor = entry;
	pane->chosen = pane->sheet->entries.items[entry].id;
}

/* Selects the next or previous search match, and zooms in if its box is too narrow to see. */
static void choose_match(struct pane *pane, uint32_t from, bool forward)
{
	size_t count = pane->sheet->entries.count;
	SCOPED(drop_vec) box_list boxes = { 0 };

	for (size_t offset = 1; pane->search && offset <= count; offset++) {
		uint32_t entry = (from + (forward ? offset : count - offset)) % count;

		if (!entry || !sheet_matches(pane->sheet, entry, pane->search))
			continue;
		choose(pane, entry);
		pane->zoomed = 0;
		lay_out(&boxes, pane);
		if (!box_of(&boxes, entry))
			pane->zoomed = pane->chosen;
		return;
	}
}

static void flame_arrange(struct pane *pane, const struct sheet *old)
{
	const struct entry *first = &pane->sheet->entries.items[pane->sheet->first_choice];

	/* The first choice may be too narrow to see. */
	if (!pane->chosen && first->id && pane->sheet->first_choice &&
	    first->total.period < pane->sheet->whole.period / screen_width())
		pane->zoomed = first->id;
	pane->chosen = pane->chosen ?: pane->sheet->entries.items[pane->sheet->first_choice].id;
	pane->cursor = sheet_find(pane->sheet, pane->chosen);
	if (!pane->cursor && pane->sheet->entries.count > ROOT)
		pane->cursor = zoomed_entry(pane);
	if (!old)
		choose_match(pane, 0, true);
}

static void draw_box(const struct pane *pane, const struct box *box, int y)
{
	struct pen pen = { y, box->x, box->x + box->width };
	const char *name = sheet_cell(pane->sheet, box->entry, 0);
	bool is_plain = !screen_has_colors();

	pen_put(&pen, box->style, !is_plain ? glyph("▏", "|") : box->width > 1 ? "[" : "|");
	if (is_plain && box->width > 1)
		pen_put_right(&pen, box->style, "]");
	pen_name(&pen, box->style, pen_room(&pen) >= MIN_NAMED_WIDTH ? name : "", pen_room(&pen));
}

static void flame_draw(struct pane *pane)
{
	SCOPED(drop_vec) box_list boxes = { 0 };
	int deepest = 0;

	lay_out(&boxes, pane);
	/* In prof top, the selected box can become too narrow to see. Select its caller then. */
	while (pane->cursor && !box_of(&boxes, pane->cursor)) {
		pane->cursor = pane->sheet->entries.items[pane->cursor].parent;
		if (box_of(&boxes, pane->cursor)) {
			boxes.count = 0;
			lay_out(&boxes, pane);
		}
	}

	const struct box *selected = box_of(&boxes, pane->cursor);

	if (!selected)
		return;
	vec_for(box, &boxes)
		deepest = MAX(deepest, box->depth);
	/* Most of the screen is kept for what the selected box calls. */
	pane->top_depth =
		MAX(MIN(selected->depth - pane->height / 4, deepest + 1 - pane->height), 0);
	vec_for(box, &boxes)
		if (box->depth >= pane->top_depth && box->depth < pane->top_depth + pane->height)
			draw_box(pane, box, pane->y + box->depth - pane->top_depth);
}

static uint32_t neighbour(const struct pane *pane, const box_list *boxes, enum request request)
{
	const struct entry *entries = pane->sheet->entries.items;
	const struct box *here = box_of(boxes, pane->cursor), *best = NULL;

	if (!here || request == REQUEST_UP)
		return entries[pane->cursor].parent;
	vec_for(box, boxes) {
		bool is_beside = box->depth == here->depth;

		if ((request == REQUEST_DOWN && entries[box->entry].parent == pane->cursor &&
		     (!best ||
		      entries[box->entry].total.period > entries[best->entry].total.period)) ||
		    (request == REQUEST_LEFT && is_beside && box->x < here->x) ||
		    (request == REQUEST_RIGHT && is_beside && box->x > here->x && !best))
			best = box;
	}
	return best ? best->entry : 0;
}

static void walk(struct pane *pane, enum request request, int count)
{
	SCOPED(drop_vec) box_list boxes = { 0 };

	lay_out(&boxes, pane);
	for (uint32_t next; count-- && (next = neighbour(pane, &boxes, request));)
		choose(pane, next);
}

static bool flame_handle(struct pane *pane, enum request request)
{
	if (!pane->cursor)
		return false;
	if (request == REQUEST_UP || request == REQUEST_DOWN || request == REQUEST_LEFT ||
	    request == REQUEST_RIGHT)
		walk(pane, request, 1);
	else if (request == REQUEST_PAGE_UP || request == REQUEST_FIRST)
		walk(pane, REQUEST_UP, request == REQUEST_FIRST ? INT32_MAX : pane->height);
	else if (request == REQUEST_PAGE_DOWN || request == REQUEST_LAST)
		walk(pane, REQUEST_DOWN, request == REQUEST_LAST ? INT32_MAX : pane->height);
	else if (request == REQUEST_NEXT || request == REQUEST_PREVIOUS)
		choose_match(pane, pane->cursor, request == REQUEST_NEXT);
	else if (request == REQUEST_ENTER)
		pane->zoomed =
			pane->cursor == ROOT ? 0 : pane->sheet->entries.items[pane->cursor].id;
	else if (request == REQUEST_BACK && pane->zoomed)
		pane->zoomed = 0;
	else
		return false;
	return true;
}

static void flame_click(struct pane *pane, int y, int x)
{
	SCOPED(drop_vec) box_list boxes = { 0 };

	lay_out(&boxes, pane);
	vec_for(box, &boxes)
		if (box->depth == pane->top_depth + y - pane->y && x >= box->x &&
		    x < box->x + box->width)
			choose(pane, box->entry);
}

const struct view flame_view = {
	.title = "Flame",
	.hints = "Arrows:walk Enter:zoom /:search a:source",
	.expands_stacks = true,
	.build = build_flame,
	.pane = &(const struct pane_ops){ flame_arrange, flame_draw, flame_handle, flame_click },
};
