/* The source lines of one function. */
#include "cmd/tui/view.h"
#include "lib/base/text.h"
#include "lib/query/annotation.h"

static void add_line(const struct build *b, const struct annotation_line *line)
{
	struct sheet *sheet = b->sheet;
	const struct focus *focus = &b->query->focus;
	const char *path = tables_text(b->symbolizer->tables, line->file);
	SCOPED(drop_memory) char *identity = xasprintf("%d:%u:%s", line->kind, line->number, path);
	SCOPED(drop_memory)
	char *cell =
		line->kind == LINE_SOURCE ? xasprintf("%5u  %s", line->number, line->text) : NULL;
	uint32_t entry = sheet_add(sheet, 0, identity,
				   (struct entry){ .self = line->self,
						   .total = line->total,
						   .function = sheet_keep(sheet, focus->function),
						   .module = sheet_keep(sheet, focus->module ?: ""),
						   .is_heading = line->kind == LINE_FILE });

	sheet_add_cell(sheet, cell ?: line->text);
	if (line->total.period > sheet->entries.items[sheet->first_choice].total.period)
		sheet->first_choice = entry;
}

static void build_source(const struct build *b)
{
	const struct focus *focus = &b->query->focus;
	struct tables *tables = b->symbolizer->tables;
	SCOPED(drop_memory) char *title = xasprintf(" Line  %s", focus->function);
	SCOPED(annotation_release) struct annotation annotation;

	annotation_init(&annotation, b->symbolizer, b->slice,
			tables_add_text(tables, focus->function),
			tables_add_text(tables, focus->module ?: ""));
	b->sheet->figures = FIGURES_SELF_AND_TOTAL;
	sheet_add_column(b->sheet, title, false);
	vec_for(line, &annotation.lines)
		add_line(b, line);
	vec_for(caveat, &annotation.caveats)
		vec_push(&b->sheet->remarks, MOVE(*caveat));
}

const struct view source_view = {
	.title = "Source",
	.hints = "n:next_line_with_cost c:callers C:callees",
	.needs_function = true,
	.build = build_source,
	.pane = &list_ops,
};
