/* The callers or the callees of one function, as a tree. */
#include "cmd/tui/view.h"

enum {
	/* A branch starts expanded if it has at least 1/OPEN_FROM of the function's cost. */
	OPEN_FROM = 4
};

static const struct row *find_row(const struct rows *rows, const struct focus *focus)
{
	const struct grouping *grouping = &rows->grouping;
	const struct tables *tables = grouping->symbolizer->tables;

	vec_for(row, &grouping->rows)
		if (!strcmp(tables_text(tables, grouping_value(grouping, row, 0).bits),
			    focus->function) &&
		    (!focus->source ||
		     !strcmp(tables_text(
				     tables,
				     grouping_value(grouping, row, grouping->keys->count - 1).bits),
			     focus->source)) &&
		    (!focus->module ||
		     !strcmp(tables_text(tables, grouping_value(grouping, row, 1).bits),
			     focus->module)))
			return row;
	return NULL;
}

static void build_tree(const struct build *b, enum tree_direction direction)
{
	const struct focus *focus = &b->query->focus;
	struct sheet *sheet = b->sheet;
	SCOPED(rows_release) struct rows rows;
	SCOPED(calltree_release) struct calltree tree = { 0 };

	SCOPED(drop_memory)
	char *keys =
		xasprintf("sym%s%s", focus->module ? ",dso" : "", focus->source ? ",srcline" : "");

	rows_init(&rows, b, keys, false);

	const struct row *row = find_row(&rows, focus);

	if (!row)
		return;
	calltree_init(
		&tree, &rows.grouping, b->slice,
		&(struct calltree_request){ .direction = direction, .rows = row, .row_count = 1 });
	sheet->is_tree = true;
	sheet->figures = direction == TREE_CALLERS ? FIGURES_SHARE : FIGURES_SELF_AND_TOTAL;
	sheet_add_column(sheet,
			 direction == TREE_CALLERS ? "Function, and who calls it"
			 : focus->source	   ? "Function, and what this line calls"
						   : "Function, and what it calls",
			 true);

	uint32_t root =
		build_add_named(b, 0, focus->function,
				(struct entry){ .total = row->total,
						.function = sheet_keep(sheet, focus->function),
						.module = sheet_keep(sheet, focus->module ?: "") });

	sheet->entries.items[root].source = sheet_keep(sheet, focus->source ?: "");
	build_add_branches(b, &tree, calltree_root(&tree, row), root);
	vec_for(entry, &sheet->entries)
		entry->is_open |= entry->total.period >= row->total.period / OPEN_FROM;
}

static void build_callers(const struct build *b)
{
	build_tree(b, TREE_CALLERS);
}

static void build_callees(const struct build *b)
{
	build_tree(b, TREE_CALLEES);
}

const struct view callers_view = {
	.title = "Callers",
	.hints = "Enter:expand E:all c:callers C:callees a:source",
	.needs_function = true,
	.is_sortable = true,
	.expands_stacks = true,
	.build = build_callers,
	.pane = &list_ops,
};

const struct view callees_view = {
	.title = "Callees",
	.hints = "Enter:expand E:all c:callers C:callees a:source",
	.needs_function = true,
	.is_sortable = true,
	.expands_stacks = true,
	.build = build_callees,
	.pane = &list_ops,
};
