/* The Functions and Modules views: a flat table, grouped by any keys. */
#include "cmd/print/print.h"
#include "cmd/tui/view.h"

enum {
	WIDEST_MARK = 36
};

void build_add_column(const struct build *b, const struct rows *rows, size_t key_index)
{
	const struct key *key = &rows->keys.items[key_index];

	sheet_add_column(b->sheet, key_title(key), key->kind == KEY_SYM);
	b->sheet->columns[b->sheet->column_count - 1].holds_paths = key_is_of_path(key);
}

void build_add_row(const struct build *b, const struct rows *rows, const struct row *row)
{
	struct sheet *sheet = b->sheet;
	struct entry entry = { .self = row->self, .total = row->total };
	SCOPED(buffer_release) struct buffer text = { 0 };
	size_t ends[MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < sheet->column_count; i++) {
		enum key_kind kind = rows->keys.items[i].kind;

		format_cell(&text, &rows->grouping, row, i);
		buffer_add_byte(&text, '\n');
		ends[i] = text.size - 1;
		if (kind == KEY_SYM) {
			SCOPED(buffer_release) struct buffer mark = { 0 };

			inlining_add_mark(&mark, b->symbolizer->tables,
					  inlining_of(&rows->inlining,
						      grouping_value(&rows->grouping, row, i).bits),
					  WIDEST_MARK);
			entry.mark = sheet_keep(sheet, buffer_text(&mark));
		}
		if (kind == KEY_SYM || kind == KEY_DSO)
			*(kind == KEY_SYM ? &entry.function : &entry.module) = sheet_keep(
				sheet, tables_text(b->symbolizer->tables,
						   grouping_value(&rows->grouping, row, i).bits));
	}

	char *cells = buffer_text(&text);

	sheet_add(sheet, 0, cells, entry);
	for (size_t i = 0; i < sheet->column_count; i++) {
		cells[ends[i]] = 0;
		sheet_add_cell(sheet, i ? cells + ends[i - 1] + 1 : cells);
	}
	for (size_t i = 0; !entry.function && i < rows->keys.count; i++)
		build_add_term(b, rows, row, i);
}

static void build_table(const struct build *b, const char *keys)
{
	SCOPED(rows_release) struct rows rows;

	rows_init(&rows, b, keys, false);
	b->sheet->figures = key_list_has_frame_key(&rows.keys) && !b->settings->self_only
				    ? FIGURES_SELF_AND_TOTAL
				    : FIGURES_SHARE;
	for (size_t i = 0; i < MIN(rows.keys.count, MAX_COLUMNS); i++)
		build_add_column(b, &rows, i);
	vec_for(row, &rows.grouping.rows)
		if (build_shows(b, b->settings->by_total ? row->total : row->self))
			build_add_row(b, &rows, row);
}

static void build_functions(const struct build *b)
{
	build_table(b, b->query->keys);
}

static void build_modules(const struct build *b)
{
	build_table(b, "dso");
}

const struct view functions_view = {
	.title = "Functions",
	.hints = "Enter:open /:search g:group v:timeline",
	.is_sortable = true,
	.build = build_functions,
	.pane = &list_ops,
};

const struct view modules_view = {
	.title = "Modules",
	.hints = "Enter:filter /:search s:sort",
	.is_sortable = true,
	.build = build_modules,
	.pane = &list_ops,
};
