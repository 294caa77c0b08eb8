/* Draws one line of a list, fitting its figures, bar and cells to the screen's width. */
#include "cmd/print/rate.h"
#include "cmd/tui/pane.h"
#include "lib/base/text.h"

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

enum {
	GAP = 2,
	WIDE_SCREEN = 100,
	NARROW_SCREEN = 60,
	MIN_COLUMN_WIDTH = 8,
	BAR_WIDTH = 10,
	ROOM_FOR_NAME = 24, /* kept free for the name, however deeply the line is indented */
};

/* The state for drawing one line. If `entry` is NULL, the line is the column titles. */
struct painter {
	const struct pane *pane;
	const struct sheet *sheet;
	const struct line *line;
	const struct entry *entry;
	struct pen pen;
};

static enum style style_or(const struct painter *p, enum style usual)
{
	if (!p->entry)
		return STYLE_TITLES;
	return p->line->entry == p->pane->cursor ? STYLE_SELECTED : usual;
}

static void put_figure(struct painter *p, int width, const char *title, enum style style,
		       const char *text)
{
	if (p->entry && (p->entry->is_heading || !p->entry->total.samples))
		text = "";
	pen_printf(&p->pen, style_or(p, style), "%*s", width, p->entry ? text : title);
}

static void put_share(struct painter *p, const char *title, bool is_sorted_by, struct weight weight)
{
	double percent = percent_of(weight.period, p->sheet->whole.period);
	const char *mark = is_sorted_by && p->pane->is_sorted ? glyph("▾", "v") : "";
	char text[16];

	if (!p->entry) {
		pen_printf(&p->pen, STYLE_TITLES, "%*s%s%s", 8 - (int)strlen(title) - !!*mark, "",
			   mark, title);
		return;
	}
	snprintf(text, sizeof(text), "%.2f%%", percent);
	put_figure(p, 8, title,
		   percent >= HOT_PERCENT    ? STYLE_HOT
		   : percent >= WARM_PERCENT ? STYLE_WARM
					     : STYLE_FAINT,
		   weight.samples ? text : glyph("·", "."));
}

static void put_tally(struct painter *p)
{
	struct weight weight = p->entry ? p->entry->total : (struct weight){ .samples = 1 };
	struct entry_tally tally =
		p->entry ? p->sheet->tallies.items[p->line->entry] : (struct entry_tally){ 0 };
	const struct {
		const char *title;
		struct short_text figure;
		int min_screen_width;
	} columns[] = {
		{ "Calls", format_count(weight.samples), 0 },
		{ "Calls/s", format_rate(weight.samples, p->sheet->duration_ns), 120 },
		{ "Total", format_duration(weight.period), NARROW_SCREEN },
		{ "Share", format_share(weight.period, tally.whole_ns), WIDE_SCREEN },
		{ "Mean", format_duration(weight.period / weight.samples), 80 },
		{ "Min", format_duration(tally.latency.min_ns), WIDE_SCREEN },
		{ "p50", format_duration(tally.latency.p50_ns), 0 },
		{ "p99", format_duration(tally.latency.p99_ns), 0 },
		{ "Max", format_duration(tally.latency.max_ns), NARROW_SCREEN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (p->pen.end >= columns[i].min_screen_width)
			put_figure(p, i ? 9 : 10, columns[i].title, STYLE_PLAIN,
				   columns[i].figure.text);
	pen_put(&p->pen, style_or(p, STYLE_PLAIN), " ");
}

static void put_figures(struct painter *p)
{
	const struct sheet *sheet = p->sheet;
	const struct entry *entry = p->entry ?: &(struct entry){ 0 };
	bool has_self = sheet->figures == FIGURES_SELF_AND_TOTAL,
	     is_wide = p->pen.end >= WIDE_SCREEN;
	bool by_self = has_self && p->pane->order == ORDER_BY_SELF,
	     has_room = p->pen.end >= NARROW_SCREEN;
	struct weight leading = by_self ? entry->self : entry->total;

	if (has_self)
		put_share(p, "Self", by_self, entry->self);
	put_share(p, has_self ? "Total" : "Share", !by_self && p->pane->order != ORDER_BY_NAME,
		  entry->total);
	if (sheet->counts_hits && has_room) {
		put_figure(p, 12, "Hits", STYLE_PLAIN, format_count(entry->total.period).text);
		put_figure(p, 10, "Hits/s", STYLE_PLAIN,
			   format_rate(entry->total.period, sheet->duration_ns).text);
	} else if (sheet->counts_bytes && has_room) {
		put_figure(p, 10, "Bytes", STYLE_PLAIN, format_size(leading.period).text);
	} else if (sheet->is_weighed && has_room) {
		put_figure(p, 16, "Weight", STYLE_PLAIN, format_count(leading.period).text);
	} else if (is_wide || (!has_self && has_room)) {
		put_figure(p, has_self ? 11 : 10,
			   !sheet->counts_time ? "Samples"
			   : !has_self	       ? "Time"
			   : by_self	       ? "Self time"
					       : "Total time",
			   STYLE_PLAIN,
			   sheet->counts_time ? format_duration(leading.period).text
					      : format_count(leading.samples).text);
	}
	if (!is_wide && (!has_room || (has_self && sheet->counts_hits)))
		return;
	pen_put(&p->pen, style_or(p, STYLE_PLAIN), " ");
	pen_bar(&p->pen, style_or(p, STYLE_BAR),
		entry->is_heading ? 0 : percent_of(leading.period, sheet->whole.period),
		has_self && !is_wide ? BAR_WIDTH / 2 : BAR_WIDTH);
}

/* Shrinks the widest column until all fit. A column of functions may be twice as wide as others. */
static void fit_columns(const struct sheet *sheet, int room, int *widths)
{
	int total = 0;

	for (size_t i = 0; i < sheet->column_count; i++) {
		widths[i] = (int)MIN(sheet->columns[i].width, (size_t)room);
		total += widths[i] + (i ? GAP : 0);
	}
	for (; total > room; total--) {
		int *widest = NULL, most = 0;

		for (size_t i = 0; i < sheet->column_count; i++) {
			int claim = widths[i] * (sheet->columns[i].holds_functions ? 1 : 2);

			if (widths[i] > MIN_COLUMN_WIDTH && claim > most) {
				widest = &widths[i];
				most = claim;
			}
		}
		if (!widest)
			break;
		--*widest;
	}
}

static void put_branch(struct painter *p)
{
	int indent = MIN((int)p->line->indent * 2, MAX(pen_room(&p->pen) - ROOM_FOR_NAME, 0));
	const char *mark = !p->entry->first_child ? " "
			   : p->line->is_open	  ? glyph("▾", "-")
						  : glyph("▸", "+");

	if (p->line->continues && (p->line->is_open || !p->entry->first_child))
		mark = glyph("│", "|");
	pen_printf(&p->pen, style_or(p, STYLE_FAINT), "%*s%s ", indent, "", mark);
}

static void put_name(struct painter *p, enum style style, size_t column, int width)
{
	const char *name = sheet_cell(p->sheet, p->line->entry, column);
	const char *mark =
		p->entry->is_inlined ? " [inlined]" : sheet_text(p->sheet, p->entry->mark);
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (p->sheet->columns[column].holds_paths) {
		short_path(&text, name, width);
	} else {
		/* The status line has the whole mark. */
		if (*mark && text_width(name) + text_width(mark) > (size_t)width &&
		    2 * text_width(mark) > (size_t)width)
			mark = " [in]";
		name_set_shorten(&p->pane->names, &text, name,
				 MAX(width - (int)text_width(mark), 0));
		buffer_add_text(&text, mark);
	}
	pen_cell(&p->pen, style, buffer_text(&text), width);
}

static void put_cells(struct painter *p)
{
	const struct sheet *sheet = p->sheet;
	int widths[MAX_COLUMNS] = { 0 };

	pen_put(&p->pen, style_or(p, STYLE_PLAIN), " ");
	if (sheet->is_tree && p->entry)
		put_branch(p);
	fit_columns(sheet, pen_room(&p->pen), widths);
	for (size_t i = 0; i < sheet->column_count; i++) {
		const struct column *column = &sheet->columns[i];
		bool is_last = i + 1 == sheet->column_count;
		int width = is_last ? pen_room(&p->pen) : widths[i];
		enum style style = style_or(p, p->entry && p->entry->is_heading	    ? STYLE_STRONG
					       : is_last || column->holds_functions ? STYLE_PLAIN
										    : STYLE_FAINT);

		if (p->entry && (column->holds_functions || column->holds_paths))
			put_name(p, style, i, MIN(width, pen_room(&p->pen)));
		else
			pen_cell(&p->pen, style,
				 p->entry ? sheet_cell(sheet, p->line->entry, i)
					  : sheet_text(sheet, column->title),
				 width);
		pen_cell(&p->pen, style, "", GAP);
	}
}

static void paint(struct painter *p)
{
	if (p->sheet->figures == FIGURES_TALLY)
		put_tally(p);
	else if (p->sheet->figures != FIGURES_NONE)
		put_figures(p);
	put_cells(p);
	pen_fill(&p->pen, style_or(p, STYLE_PLAIN));
}

void list_draw_titles(const struct pane *pane, int y)
{
	paint(&(struct painter){ .pane = pane, .sheet = pane->sheet, .pen = pen_at(y) });
}

void list_draw_line(const struct pane *pane, const struct line *line, int y)
{
	paint(&(struct painter){ pane, pane->sheet, line, &pane->sheet->entries.items[line->entry],
				 pen_at(y) });
}
