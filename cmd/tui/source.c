/* The source lines or the instructions of one function. */
#include "cmd/tui/view.h"
#include "lib/base/text.h"
#include "lib/query/asm/listing.h"

#include <inttypes.h>

static void add_line(const struct build *b, const struct annotation *annotation,
		     const struct annotation_line *line)
{
	struct sheet *sheet = b->sheet;
	const struct focus *focus = &b->query->focus;
	const char *path = tables_text(b->symbolizer->tables, line->file);
	SCOPED(drop_memory)
	char *identity =
		xasprintf("%d:%u:%" PRIx64 ":%s", line->kind, line->number, line->addr, path);
	SCOPED(buffer_release) struct buffer cell = { 0 };
	uint32_t entry = sheet_add(sheet, 0, identity,
				   (struct entry){ .self = line->self,
						   .total = line->total,
						   .function = sheet_keep(sheet, focus->function),
						   .module = sheet_keep(sheet, focus->module ?: ""),
						   .is_heading = line->kind == LINE_FILE });

	if (line->kind == LINE_SOURCE && line->number) {
		SCOPED(drop_memory) char *source = xasprintf("%s:%u", path, line->number);

		sheet->entries.items[entry].source = sheet_keep(sheet, source);
	}
	if (annotation->is_listing)
		listing_format_line(&cell, annotation, line);
	else if (line->kind == LINE_SOURCE)
		buffer_printf(&cell, "%5u  %s", line->number, line->text);
	else
		buffer_add_text(&cell, line->text);
	sheet_add_cell(sheet, buffer_text(&cell));
	if (line->total.period > sheet->entries.items[sheet->first_choice].total.period)
		sheet->first_choice = entry;
}

static void build_source(const struct build *b)
{
	const struct focus *focus = &b->query->focus;
	struct tables *tables = b->symbolizer->tables;
	SCOPED(annotation_release) struct annotation annotation;

	(b->query->wants_instructions ? listing_init : listing_init_best)(
		&annotation, b->symbolizer, b->slice, tables_add_text(tables, focus->function),
		tables_add_text(tables, focus->module ?: ""));

	SCOPED(drop_memory)
	char *title =
		xasprintf("%s  %s", annotation.is_listing ? "Address" : " Line", focus->function);

	b->sheet->figures = FIGURES_SELF_AND_TOTAL;
	sheet_add_column(b->sheet, title, false);
	vec_for(line, &annotation.lines)
		add_line(b, &annotation, line);
	vec_for(caveat, &annotation.caveats)
		vec_push(&b->sheet->remarks, MOVE(*caveat));
}

const struct view source_view = {
	.title = "Source",
	.hints = "n:next_line_with_cost Enter:its_calls i:instructions c:callers C:callees",
	.needs_function = true,
	.build = build_source,
	.pane = &list_ops,
};
