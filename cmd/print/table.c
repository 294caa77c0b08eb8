/* The rows of a report, and their trees, as text. */
#include "cmd/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/symbol/short_name.h"

enum {
	MAX_COLUMN_WIDTH = 60,
	MIN_COLUMN_WIDTH = 8,
	NARROWEST_NAME = 40, /* in a pipe, however wide the other columns are */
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
	struct name_set names;
	bool has_marks; /* of inlined functions */
};

static void layout_release(struct layout *l)
{
	vec_release(&l->columns);
	name_set_release(&l->names);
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

static struct inlined_function inlining_at(const struct layout *l, const struct row *row,
					   size_t key)
{
	const struct section *s = l->section;

	if (!row || s->grouping.keys->items[key].kind != KEY_SYM)
		return (struct inlined_function){ 0 };
	return inlining_of(&s->inlining, grouping_value(&s->grouping, row, key).bits);
}

/* An inlined function's mark takes what the name leaves, and at least two fifths. */
static void add_function(struct layout *l, const char *name, struct inlined_function inlined,
			 size_t width)
{
	SCOPED(buffer_release) struct buffer mark = { 0 };

	inlining_add_mark(&mark, l->section->tables, inlined,
			  MAX(width / 5 * 2, width - MIN(width, text_width(name))));
	name_set_shorten(&l->names, &l->line, name,
			 width - MIN(width, text_width(buffer_text(&mark))));
	buffer_add_text(&l->line, buffer_text(&mark));
	l->has_marks |= mark.size;
}

static void add_cell(struct layout *l, const struct row *row, size_t key)
{
	const struct key *own = &l->section->grouping.keys->items[key];
	const char *text = cell_text(l, row, key);
	size_t width = l->columns.items[key];

	if (row && own->kind == KEY_SYM)
		add_function(l, text, inlining_at(l, row, key),
			     l->section->has_full_names ? SIZE_MAX : width);
	else if (!l->width)
		buffer_add_text(&l->line, text);
	else
		(key_is_of_path(own) ? short_path : text_fit)(&l->line, text, width);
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
	size_t total, functions = SIZE_MAX;

	add_figures(l, NULL);
	total = l->line.size;
	l->line.size = 0;
	for (size_t key = 0; key < s->grouping.keys->count; key++) {
		size_t width = text_width(cell_text(l, NULL, key));
		bool is_function = s->grouping.keys->items[key].kind == KEY_SYM;

		for (size_t i = 0; i < s->shown; i++) {
			size_t cell = text_width(cell_text(l, &s->grouping.rows.items[i], key));

			if (is_function)
				name_set_add(&l->names, buffer_text(&l->cell));
			l->cell.size = 0;
			inlining_add_mark(&l->cell, s->tables,
					  inlining_at(l, &s->grouping.rows.items[i], key),
					  SIZE_MAX);
			width = MAX(width, cell + text_width(buffer_text(&l->cell)));
		}
		vec_push(&l->columns, MIN(width, l->width
							 ?: is_function ? PIPED_WIDTH
									: MAX_COLUMN_WIDTH));
		total += GAP + vec_last(&l->columns);
		functions = is_function ? key : functions;
	}
	for (; !l->width && total > PIPED_WIDTH && functions < l->columns.count &&
	       l->columns.items[functions] > NARROWEST_NAME;
	     total--)
		l->columns.items[functions]--;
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

		add_cell(l, row, key);
		padding = width - MIN(width, text_width(buffer_text(&l->line) + start));
	}
	end_line(l);
}

static void add_branch_name(struct layout *l, const struct tree_node *node)
{
	const char *mark = node->is_inlined ? " [inlined]" : "";
	size_t line = l->width ?: PIPED_WIDTH, room = line - MIN(line, l->line.size + strlen(mark));

	l->cell.size = 0;
	text_escape(&l->cell, tables_string(l->section->tables, node->name));
	name_set_add(&l->names, buffer_text(&l->cell));
	name_set_shorten(&l->names, &l->line, buffer_text(&l->cell),
			 l->section->has_full_names
				 ? SIZE_MAX
				 : MAX(room, l->width ? (size_t)MIN_COLUMN_WIDTH : NARROWEST_NAME));
	buffer_add_text(&l->line, mark);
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
			add_branch_name(l, n);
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
			    .width = s->has_full_names ? 0 : width,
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
	if (l.has_marks)
		fputs("# [in F] marks code inlined into F; --no-inline charges it to F, as perf does.\n",
		      out);
	if (s->is_overview)
		print_section_labels(out, s, width);
}
