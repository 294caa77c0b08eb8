/* The rows of a report, and their trees, as text. */
#include "cmd/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

enum {
	MAX_COLUMN_WIDTH = 60,
	MIN_COLUMN_WIDTH = 8,
	GAP = 2,
	DEEPEST_INDENT = 120
};

struct layout {
	const struct section *section;
	FILE *out;
	size_t width;
	bool shows_time, shows_weight;
	VEC(size_t) columns; /* the keys' widths */
	struct buffer line, cell;
};

static void layout_release(struct layout *l)
{
	vec_release(&l->columns);
	buffer_release(&l->line);
	buffer_release(&l->cell);
}

const char *key_title(const struct key *key)
{
	static const char *const titles[] = {
		[KEY_COMM] = "Command",	       [KEY_PID] = "Process",
		[KEY_TID] = "Thread",	       [KEY_CPU] = "CPU",
		[KEY_DSO] = "Module",	       [KEY_SYM] = "Function",
		[KEY_SRCLINE] = "Source line", [KEY_CGROUP] = "Control group",
		[KEY_SRCFILE] = "Source file", [KEY_HOST] = "Host",
		[KEY_FILE] = "Recording",      [KEY_DURATION] = "Span duration",
		[KEY_TIME] = "Interval",
	};

	return key->kind == KEY_LABEL ? key->name : titles[key->kind];
}

void format_cell(struct buffer *out, const struct grouping *grouping, const struct row *row,
		 size_t key_index)
{
	const struct tables *tables = grouping->symbolizer->tables;
	enum key_kind kind = grouping->keys->items[key_index].kind;
	struct value value = grouping_value(grouping, row, key_index);
	SCOPED(buffer_release) struct buffer raw = { 0 };

	if (value.kind == VALUE_NULL) {
		buffer_add_text(out, kind != KEY_LABEL && kind != KEY_DURATION ? "(unknown)"
				     : value.bits			       ? "(unread)"
									       : "(none)");
		return;
	}
	value_format(&raw, tables, &value);
	if (kind == KEY_PID || kind == KEY_TID)
		buffer_printf(&raw, " %s",
			      tables_text(tables, tables_thread(tables, row->thread)->comm));
	text_escape(out, raw.size ? buffer_bytes(&raw) : bytes_of("\"\""));
}

static const char *cell_text(struct layout *l, const struct row *row, size_t key_index)
{
	const struct grouping *grouping = &l->section->grouping;

	l->cell.size = 0;
	if (row)
		format_cell(&l->cell, grouping, row, key_index);
	else
		text_escape(&l->cell, bytes_of(key_title(&grouping->keys->items[key_index])));
	return buffer_text(&l->cell);
}

static void add_growth(struct buffer *line, const struct section *s, const struct row *row)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const struct growth *growth = &s->growth.items[row->id];
	uint64_t most = 1;

	for (int i = 0; i < GROWTH_POINTS; i++)
		most = MAX(most, growth->bytes[i]);
	buffer_add_text(line, "  ");
	for (int i = 0; i < GROWTH_POINTS; i++) {
		int level = (int)(percent_of(growth->bytes[i], most) * 7.49 / 100);

		if (text_is_utf8())
			buffer_add_text(line, growth->bytes[i] ? blocks[level] : " ");
		else
			buffer_add_byte(line, growth->bytes[i] ? '1' + level : ' ');
	}
	buffer_printf(line, " %-7s", growth_verdict(growth, s->event) ?: "");
}

static void add_heap_figures(struct buffer *line, const struct section *s, const struct row *row)
{
	if (!row) {
		buffer_printf(line, "%10s%7s%s", "Bytes", "+/-",
			      s->growth.count ? "  Over time       " : "");
		return;
	}
	if (row->self.period)
		buffer_printf(
			line, " %9s %5.0f%%", format_size(row->self.period).text,
			percent_of(heap_margin(s->event, row->self.samples), row->self.period));
	else
		buffer_printf(line, "%17s", "");
	if (s->growth.count)
		add_growth(line, s, row);
}

static void add_usual_figures(struct layout *l, const struct row *row)
{
	const struct section *s = l->section;
	uint64_t whole = s->whole;

	if (!row) {
		buffer_printf(&l->line, "%7s%s%9s%s", s->has_totals ? "Self" : "Share",
			      s->has_totals ? "   Total" : "", "Samples",
			      l->shows_time	? "      Time"
			      : l->shows_weight ? "          Weight"
						: "");
		return;
	}
	buffer_printf(&l->line, "%6.2f%%", percent_of(row->self.period, whole));
	if (s->has_totals)
		buffer_printf(&l->line, " %6.2f%%", percent_of(row->total.period, whole));
	buffer_printf(&l->line, " %8s", format_count(row->self.samples).text);
	if (l->shows_time)
		buffer_printf(&l->line, " %9s", format_duration(row->self.period).text);
	if (l->shows_weight)
		buffer_printf(&l->line, " %15s", format_count(row->self.period).text);
}

static void add_figures(struct layout *l, const struct row *row)
{
	add_usual_figures(l, row);
	if (profile_event_is_heap(l->section->event))
		add_heap_figures(&l->line, l->section, row);
}

/* Computes the key columns' widths. On a terminal, the widest column shrinks until a line fits. */
static void measure_columns(struct layout *l)
{
	const struct section *s = l->section;
	size_t total;

	add_figures(l, NULL);
	total = l->line.size;
	l->line.size = 0;
	for (size_t key = 0; key < s->grouping.keys->count; key++) {
		size_t width = text_width(cell_text(l, NULL, key));

		for (size_t i = 0; i < s->shown; i++) {
			size_t cell = text_width(cell_text(l, &s->grouping.rows.items[i], key));

			width = MAX(width, cell);
		}
		vec_push(&l->columns, MIN(width, l->width ?: MAX_COLUMN_WIDTH));
		total += GAP + vec_last(&l->columns);
	}
	for (; l->width && total > l->width; total--) {
		size_t *widest = vec_at(&l->columns, 0);

		vec_for(column, &l->columns)
			widest = *column > *widest ? column : widest;
		if (*widest <= MIN_COLUMN_WIDTH)
			break;
		--*widest;
	}
}

static void end_line(struct layout *l)
{
	l->cell.size = 0;
	text_fit(&l->cell, buffer_text(&l->line), l->width ?: SIZE_MAX);
	fprintf(l->out, "%s\n", buffer_text(&l->cell));
	l->line.size = 0;
}

/* Prints a row, or the column titles if `row` is NULL. */
static void print_row(struct layout *l, const struct row *row)
{
	size_t padding = 0;

	add_figures(l, row);
	for (size_t key = 0; key < l->columns.count; key++) {
		size_t width = l->columns.items[key];

		buffer_printf(&l->line, "%*s", (int)(padding + GAP), "");

		size_t start = l->line.size;

		text_fit(&l->line, cell_text(l, row, key), l->width ? width : SIZE_MAX);
		padding = width - MIN(width, text_width(buffer_text(&l->line) + start));
	}
	end_line(l);
}

/*
 * A chain of nodes that all have the same cost is printed at one indent, so that only real branches
 * move to the right.
 */
static void print_branches(struct layout *l, const struct calltree *tree, uint32_t parent,
			   size_t indent, const char *arrow)
{
	const struct section *s = l->section;

	for (uint32_t first = 0; (first = section_next_branch(s, tree, parent, first));) {
		uint32_t node = first, next;

		for (bool is_first = true;; node = next, is_first = false) {
			const struct tree_node *n = &tree->nodes.items[node];

			buffer_printf(&l->line, "%*s", (int)MIN(indent, DEEPEST_INDENT), "");
			if (is_first)
				buffer_printf(&l->line, "%6.2f%% %s ",
					      percent_of(n->weight.period, s->whole), arrow);
			else
				buffer_printf(&l->line, "%7s %s ", "", arrow);
			text_escape(&l->line, tables_string(s->tables, n->name));
			end_line(l);
			next = section_next_branch(s, tree, node, 0);
			if (!next || tree->nodes.items[next].weight.period != n->weight.period)
				break;
		}
		print_branches(l, tree, node, indent + GAP, arrow);
	}
}

static void print_trees(struct layout *l, const struct row *row)
{
	const struct section *s = l->section;
	uint32_t callers = calltree_root(&s->callers, row),
		 callees = calltree_root(&s->callees, row);
	size_t indent = s->has_totals ? 18 : 10;

	if (callers)
		print_branches(l, &s->callers, callers, indent, "<-");
	if (callees)
		print_branches(l, &s->callees, callees, indent, "->");
}

static void print_hidden(const struct layout *l)
{
	const struct section *s = l->section;
	size_t hidden = s->grouping.rows.count - s->shown;
	uint64_t period = 0;

	for (size_t i = s->shown; i < s->grouping.rows.count; i++)
		period += s->grouping.rows.items[i].self.period;
	if (hidden && !s->is_of_one_function && (period || !s->is_overview))
		fprintf(l->out,
			"# %s more row%s, with %s of the cost; --percent-limit 0 shows all.\n",
			format_count(hidden).text, plural(hidden),
			format_share(period, s->whole).text);
}

void print_section_table(FILE *out, const struct section *s, size_t width)
{
	SCOPED(layout_release)
	struct layout l = { .section = s,
			    .out = out,
			    .width = width,
			    .shows_weight = profile_event_is_weighed(s->event),
			    .shows_time = !s->has_totals && s->event->unit == UNIT_NS };

	if (!s->grouping.rows.count || (s->is_of_one_function && !s->shown))
		return;
	measure_columns(&l);
	fputc('\n', out);
	print_row(&l, NULL);
	for (size_t i = 0; i < s->shown; i++) {
		print_row(&l, &s->grouping.rows.items[i]);
		print_trees(&l, &s->grouping.rows.items[i]);
	}
	print_hidden(&l);
	if (s->is_overview)
		print_section_labels(out, s, width);
}
