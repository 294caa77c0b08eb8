/* Each label key, with its values beneath it. */
#include "cmd/tui/view.h"

enum {
	/* More values would push the next key off the screen, so their key starts closed. */
	MAX_OPEN_VALUES = 12
};

static void add_key(const struct build *b, const char *key, bool is_last)
{
	SCOPED(rows_release) struct rows rows;
	struct weight present = { 0 };

	rows_init(&rows, b, key, true);
	vec_for(row, &rows.grouping.rows)
		if (grouping_value(&rows.grouping, row, 0).kind != VALUE_NULL)
			weight_add(&present, row->self);

	uint32_t parent =
		build_add_named(b, 0, key_label(rows.keys.items),
				(struct entry){ .self = present,
						.total = present,
						.is_heading = true,
						.is_open = is_last || rows.grouping.rows.count <=
									      MAX_OPEN_VALUES });

	vec_for(row, &rows.grouping.rows)
		if (build_shows(b, row->self))
			build_add_value(b, parent, &rows, row, 0);
}

static void build_labels(const struct build *b)
{
	struct sheet *sheet = b->sheet;

	sheet->figures = FIGURES_SHARE;
	sheet->is_tree = true;
	sheet_add_column(sheet, "Label and value", false);
	vec_for(key, b->label_keys)
		add_key(b, *key, key == &vec_last(b->label_keys));
	if (!b->label_keys->count)
		vec_push(
			&sheet->remarks,
			xstrdup("these samples have no labels; name a marker's argument, as in -e '%lib:marker(key=arg1)', or see 'prof help labels'"));
}

const struct view labels_view = {
	.title = "Labels",
	.hints = "Enter:filter +:expand /:search s:sort",
	.is_sortable = true,
	.build = build_labels,
	.pane = &list_ops,
};
