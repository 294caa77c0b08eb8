/* A comparison as text. */
#include "cmd/print/changes.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/symbol/short_name.h"

#include <math.h>

enum {
	DEFAULT_CHANGED_ROWS = 30,
	DEFAULT_NOISE_ROWS = 10,
	MAX_COLUMN_WIDTH = 40,
	LARGEST_PERCENT = 1000
};

bool change_is_shown(const struct changes *c, const struct change *change)
{
	return MAX(change->share[SIDE_OLD], change->share[SIDE_NEW]) >= c->view->limit;
}

void format_change_cell(struct buffer *out, const struct changes *c, const struct change *change,
			size_t key_index)
{
	enum side side = change->rows[SIDE_NEW] ? SIDE_NEW : SIDE_OLD;

	format_cell(out, &c->sections[side].grouping, change->rows[side], key_index);
}

static struct short_text format_cost(const struct changes *c, double cost)
{
	uint64_t rounded = (uint64_t)fmin(fabs(cost) + 0.5, (double)INT64_MAX);

	return rounded ? format_amount(c->sections[SIDE_NEW].event, rounded) : format_count(0);
}

static struct short_text format_growth(const double values[SIDE_COUNT])
{
	double old = values[SIDE_OLD], new = values[SIDE_NEW];
	struct short_text out;

	if (old <= 0 || new <= 0)
		snprintf(out.text, sizeof(out.text), "%s",
			 old == new ? ""
			 : new > 0  ? "new"
				    : "gone");
	else if (100 * (new / old - 1) >= LARGEST_PERCENT)
		snprintf(out.text, sizeof(out.text), "x%.0f", new / old);
	else
		snprintf(out.text, sizeof(out.text), "%+.1f%%", 100 * (new / old - 1));
	return out;
}

static void print_side(FILE *out, const struct changes *c, enum side side)
{
	const struct side_samples *samples = &c->sides->of[side];
	SCOPED(buffer_release) struct buffer title = { 0 };

	text_escape(&title, bytes_of(samples->title));
	if (samples->runs.count > 1)
		buffer_printf(&title, ", %zu runs", samples->runs.count);
	if (c->by_call)
		buffer_printf(&title, ", %s call%s", format_count(samples->calls).text,
			      plural(samples->calls));
	fprintf(out, "# %s: %s\n", side == SIDE_OLD ? "Old" : "New", buffer_text(&title));
	print_section_header(out, &c->sections[side]);
}

static void print_summary(FILE *out, const struct changes *c, size_t changed)
{
	const struct change *whole = &c->comparison.whole;
	bool has_runs = c->sides->of[SIDE_OLD].runs.count + c->sides->of[SIDE_NEW].runs.count > 2;

	fprintf(out, "# %s: %s -> %s, %s%s.\n",
		c->by_call ? "Sampled in a mean call"
		: has_runs ? "A mean run"
			   : "In all",
		format_cost(c, whole->cost[SIDE_OLD]).text,
		format_cost(c, whole->cost[SIDE_NEW]).text,
		*format_growth(whole->cost).text ? format_growth(whole->cost).text : "no change",
		whole->verdict ? "" : ", which is within noise");
	fprintf(out, "# By %s %s, %s row%s changed beyond noise.\n",
		c->view->by_total ? "total" : "self",
		c->by_share  ? "share"
		: c->by_call ? "cost per call"
			     : "cost",
		changed ? format_count(changed).text : "no", plural(changed ?: 1));
	if (changed && c->sides->are_recordings && !has_runs)
		fputs("# With only one run on each side, these rows also reflect changes in the machine's speed; see 'man prof-diff'.\n",
		      out);
	if (whole->verdict && !c->by_share && !c->by_call && changed > 1)
		fputs("# If the runs did unequal amounts of work, use --by share.\n", out);
}

/* Appends the numeric columns of a row, or their titles if `change` is NULL. */
static void add_figures(struct buffer *line, const struct changes *c, const struct change *change)
{
	static const char layout[] = "%-7s %8s %10s %10s %11s %9s %9s";
	char difference[48], shares[SIDE_COUNT][16];

	if (!change) {
		buffer_printf(line, layout, "Verdict", "Change", "Old", "New", "Difference",
			      "Old share", "New share");
		return;
	}

	double size = change->cost[SIDE_NEW] - change->cost[SIDE_OLD];

	snprintf(difference, sizeof(difference), "%s%s",
		 size < 0   ? "-"
		 : size > 0 ? "+"
			    : "",
		 format_cost(c, size).text);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		snprintf(shares[side], sizeof(shares[side]), "%.2f%%", change->share[side]);
	buffer_printf(line, layout, verdict_name(change->verdict),
		      format_growth(c->by_share ? change->share : change->cost).text,
		      format_cost(c, change->cost[SIDE_OLD]).text,
		      format_cost(c, change->cost[SIDE_NEW]).text, difference, shares[SIDE_OLD],
		      shares[SIDE_NEW]);
}

struct listing {
	VEC(const struct change *) rows; /* the first is NULL, for the titles */
	id_vec columns;			 /* the keys' widths */
	struct name_set names;
	size_t changed, hidden;
};

static void listing_release(struct listing *l)
{
	vec_release(&l->rows);
	name_set_release(&l->names);
	vec_release(&l->columns);
}

/* Appends a key's cell, or its title if `change` is NULL. Returns its width on the screen. */
static size_t add_cell(struct buffer *out, const struct changes *c, const struct change *change,
		       size_t key)
{
	size_t start = out->size;

	if (change)
		format_change_cell(out, c, change, key);
	else
		text_escape(out, bytes_of(key_title(&c->view->keys.items[key])));
	return text_width(buffer_text(out) + start);
}

static void choose_rows(struct listing *l, const struct changes *c)
{
	SCOPED(buffer_release) struct buffer cell = { 0 };
	size_t noise = 0;

	vec_push(&l->rows, NULL);
	vec_for(change, &c->comparison.changes) {
		size_t rank = change->verdict ? ++l->changed : ++noise;

		if (c->view->has_limit
			    ? change_is_shown(c, change)
			    : rank <= (change->verdict ? DEFAULT_CHANGED_ROWS : DEFAULT_NOISE_ROWS))
			vec_push(&l->rows, change);
		else
			l->hidden++;
	}
	vec_for(row, &l->rows) {
		for (size_t key = 0; key < c->view->keys.count; key++, cell.size = 0) {
			size_t width = add_cell(&cell, c, *row, key);
			uint32_t *column = vec_at(&l->columns, key);

			if (*row && c->view->keys.items[key].kind == KEY_SYM)
				name_set_add(&l->names, buffer_text(&cell));
			*column = MAX(*column, MIN(width, MAX_COLUMN_WIDTH));
		}
	}
}

static size_t add_short_cell(struct buffer *line, const struct listing *l, const struct changes *c,
			     const struct change *change, size_t key, size_t width)
{
	enum {
		NARROWEST_IN_PIPE = 48
	};
	SCOPED(buffer_release) struct buffer cell = { 0 };
	size_t start = line->size, used = text_width(buffer_text(line));

	if (!change || c->view->full_names || c->view->keys.items[key].kind != KEY_SYM)
		return add_cell(line, c, change, key);
	add_cell(&cell, c, change, key);
	name_set_shorten(&l->names, line, buffer_text(&cell),
			 width ? width - MIN(width, used) : NARROWEST_IN_PIPE);
	return text_width(buffer_text(line) + start);
}

void print_changes_text(FILE *out, const struct changes *c, size_t width)
{
	SCOPED(listing_release) struct listing l = { 0 };
	SCOPED(buffer_release) struct buffer line = { 0 }, fitted = { 0 };

	choose_rows(&l, c);
	print_side(out, c, SIDE_OLD);
	print_side(out, c, SIDE_NEW);
	print_summary(out, c, l.changed);
	fputc('\n', out);
	vec_for(row, &l.rows) {
		size_t padding = 0;

		line.size = fitted.size = 0;
		add_figures(&line, c, *row);
		vec_for(column, &l.columns) {
			buffer_printf(&line, "  %*s", (int)padding, "");

			size_t used =
				add_short_cell(&line, &l, c, *row, column - l.columns.items, width);

			padding = *column - MIN(used, *column);
		}
		text_fit(&fitted, buffer_text(&line),
			 width && !c->view->full_names ? width : SIZE_MAX);
		fprintf(out, "%s\n", buffer_text(&fitted));
	}
	if (l.hidden)
		fprintf(out, "# %s more row%s; --percent-limit 0 shows all.\n",
			format_count(l.hidden).text, plural(l.hidden));
}
