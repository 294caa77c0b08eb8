/* A tally as text, CSV and JSON. */
#include "cmd/print/tally.h"

#include "cmd/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/symbol/short_name.h"

#include <inttypes.h>

enum {
	MAX_COLUMN_WIDTH = 40,
	LONGEST_BAR = 40,
	/* On a narrower terminal, lines are not truncated: no room would be left for the keys. */
	MIN_TRUNCATED_WIDTH = 100
};

void describe_spans(struct buffer *out, const struct profile_event *event)
{
	buffer_printf(out, "%s never closed, %s never opened, %s lost",
		      format_count(event->spans.unclosed).text,
		      format_count(event->spans.unopened).text, format_count(event->lost).text);
}

void describe_span_cost(struct buffer *out, struct span_cost cost)
{
	/*
	 * The probe cost inside a span includes nested calls and other events' hits, so it can
	 * exceed the cost of the span's own probes.
	 */
	if (cost.inside_ns > cost.whole_ns)
		buffer_printf(
			out,
			"the probes cost about %s a call, and with nested hits %s a call is in these times",
			format_duration(cost.whole_ns).text, format_duration(cost.inside_ns).text);
	else if (cost.inside_ns)
		buffer_printf(out, "the probes cost about %s a call, of which %s is in these times",
			      format_duration(cost.whole_ns).text,
			      format_duration(cost.inside_ns).text);
}

static void print_header(FILE *out, const struct tally *t)
{
	const struct section *s = &t->section;
	SCOPED(buffer_release) struct buffer line = { 0 }, cost = { 0 };

	text_escape(&line, bytes_of(s->event->name));
	buffer_printf(&line, ": %s", format_count(s->slice.weight.samples).text);
	if (t->is_of_waits) {
		fprintf(out, "# %s wait%s (%s)\n", buffer_text(&line),
			plural(s->slice.weight.samples),
			format_duration(s->slice.weight.period).text);
		return;
	}
	if (s->slice.weight.samples != s->seen)
		buffer_printf(&line, " of %s", format_count(s->seen).text);
	buffer_printf(&line, " call%s (%s), ", plural(s->seen),
		      format_duration(s->slice.weight.period).text);
	describe_spans(&line, s->event);
	fprintf(out, "# %s\n", buffer_text(&line));
	describe_span_cost(&cost, t->cost);
	if (cost.size)
		fprintf(out, "# T%s.\n", buffer_text(&cost) + 1);
}

/* Appends a key's cell, or the column's title if `row` is NULL. */
static void add_key(struct buffer *line, const struct tally *t, const struct row *row, size_t key)
{
	const struct grouping *grouping = &t->section.grouping;
	SCOPED(buffer_release) struct buffer name = { 0 };

	if (row && grouping->keys->items[key].kind == KEY_SYM && !t->section.has_full_names) {
		format_cell(&name, grouping, row, key);
		short_name(line, buffer_text(&name), MAX_COLUMN_WIDTH);
	} else if (row)
		format_cell(line, grouping, row, key);
	else if (grouping->keys->items == t->default_keys.items)
		buffer_add_text(line, t->is_of_waits ? "Wait" : "Span");
	else
		text_escape(line, bytes_of(key_title(&grouping->keys->items[key])));
}

static size_t key_width(const struct tally *t, const struct row *row, size_t key)
{
	SCOPED(buffer_release) struct buffer cell = { 0 };

	add_key(&cell, t, row, key);
	return text_width(buffer_text(&cell));
}

static void measure_keys(const struct tally *t, id_vec *widths)
{
	for (size_t key = 0; key < t->section.grouping.keys->count; key++) {
		size_t widest = key_width(t, NULL, key);

		for (size_t i = 0; i < t->section.shown; i++) {
			size_t width = key_width(t, &t->section.grouping.rows.items[i], key);

			widest = MAX(widest, width);
		}
		vec_push(widths, MIN(widest, MAX_COLUMN_WIDTH));
	}
}

static void add_figures(struct buffer *line, const struct tally *t, const struct row *row)
{
	struct latency latency = latencies_of(&t->latencies, row);
	const uint64_t times[] = { row->self.period / row->self.samples, latency.min_ns,
				   latency.p50_ns, latency.p99_ns, latency.max_ns };

	buffer_printf(line, "%9s %8s %6.2f%%", format_count(row->self.samples).text,
		      format_duration(row->self.period).text,
		      percent_of(row->self.period, t->section.slice.weight.period));
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		buffer_printf(line, " %8s", format_duration(times[i]).text);
}

static void print_row(FILE *out, const struct tally *t, const struct row *row, const id_vec *widths,
		      size_t width)
{
	SCOPED(buffer_release) struct buffer line = { 0 }, fitted = { 0 };
	size_t padding = 0;

	if (row)
		add_figures(&line, t, row);
	else
		buffer_printf(&line, "%9s %8s %7s %8s %8s %8s %8s %8s",
			      t->is_of_waits ? "Waits" : "Calls", "Total", "Share", "Mean", "Min",
			      "p50", "p99", "Max");
	for (size_t key = 0; key < widths->count; key++) {
		size_t used = key_width(t, row, key);

		buffer_printf(&line, "%*s", (int)padding + 2, "");
		add_key(&line, t, row, key);
		padding = widths->items[key] - MIN(widths->items[key], used);
	}
	text_fit(&fitted, buffer_text(&line),
		 width >= MIN_TRUNCATED_WIDTH && !t->section.has_full_names ? width : SIZE_MAX);
	fprintf(out, "%s\n", buffer_text(&fitted));
}

static void print_histogram(FILE *out, const struct tally *t, const struct row *row)
{
	SCOPED(drop_vec) histogram bins = { 0 };
	uint64_t most = 1;

	latencies_histogram(&t->latencies, row, &bins);
	vec_for(bin, &bins)
		most = MAX(most, bin->count);
	vec_for(bin, &bins) {
		fprintf(out, "%18s to %7s %9s%s", format_duration(bin->from_ns).text,
			format_duration(bin->to_ns).text, format_count(bin->count).text,
			bin->count ? " " : "");
		for (uint64_t i = 0; i < (bin->count * LONGEST_BAR + most - 1) / most; i++)
			fputs(text_is_utf8() ? "█" : "#", out);
		fputc('\n', out);
	}
}

void print_tally(FILE *out, const struct tally *t, size_t width, bool with_histograms)
{
	const struct section *s = &t->section;
	size_t hidden = s->grouping.rows.count - s->shown;
	SCOPED(drop_vec) id_vec widths = { 0 };

	print_header(out, t);
	if (!s->grouping.rows.count)
		return;
	measure_keys(t, &widths);
	fputc('\n', out);
	print_row(out, t, NULL, &widths, width);
	for (size_t i = 0; i < s->shown; i++) {
		print_row(out, t, &s->grouping.rows.items[i], &widths, width);
		if (with_histograms)
			print_histogram(out, t, &s->grouping.rows.items[i]);
	}
	if (hidden)
		fprintf(out, "# %s more row%s; --percent-limit 0 shows all.\n",
			format_count(hidden).text, plural(hidden));
}

static const char *const figure_names[] = { "calls",  "total_ns", "mean_ns", "min_ns",
					    "p50_ns", "p90_ns",	  "p99_ns",  "max_ns" };

struct figures {
	uint64_t of[ARRAY_SIZE(figure_names)];
	double share;
};

static struct figures figures_of(const struct tally *t, const struct row *row)
{
	struct latency l = latencies_of(&t->latencies, row);

	return (struct figures){ { row->self.samples, row->self.period,
				   row->self.period / row->self.samples, l.min_ns, l.p50_ns,
				   l.p90_ns, l.p99_ns, l.max_ns },
				 percent_of(row->self.period, t->section.slice.weight.period) };
}

void print_tally_csv(FILE *out, const struct tally *t, bool with_titles)
{
	const struct section *s = &t->section;

	if (with_titles) {
		print_csv_keys(out, s, NULL);
		for (size_t i = 0; i < ARRAY_SIZE(figure_names); i++)
			fprintf(out, ",%s", figure_names[i]);
		fputs(",share\n", out);
	}
	for (const struct row *row = s->grouping.rows.items;
	     row < s->grouping.rows.items + s->shown; row++) {
		struct figures figures = figures_of(t, row);

		print_csv_keys(out, s, row);
		for (size_t i = 0; i < ARRAY_SIZE(figure_names); i++)
			fprintf(out, ",%" PRIu64, figures.of[i]);
		fprintf(out, ",%.4f\n", figures.share);
	}
}

static void json_histogram(struct json *json, const struct tally *t, const struct row *row)
{
	SCOPED(drop_vec) histogram bins = { 0 };

	latencies_histogram(&t->latencies, row, &bins);
	json_open(json_key(json, "histogram"), '[');
	vec_for(bin, &bins) {
		json_open(json, '{');
		json_uint(json_key(json, "from_ns"), bin->from_ns);
		json_uint(json_key(json, "to_ns"), bin->to_ns);
		json_uint(json_key(json, "calls"), bin->count);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_row(struct json *json, const struct tally *t, const struct row *row,
		     bool with_histogram)
{
	struct figures figures = figures_of(t, row);

	json_open(json, '{');
	json_row_keys(json, &t->section, row);
	json_row_weights(json, row);
	for (size_t i = 0; i < ARRAY_SIZE(figure_names); i++)
		json_uint(json_key(json, figure_names[i]), figures.of[i]);
	json_double(json_key(json, "share"), figures.share);
	if (with_histogram)
		json_histogram(json, t, row);
	json_close(json, '}');
}

void json_tally(struct json *json, const struct tally *t, bool with_histograms, FILE *out)
{
	const struct section *s = &t->section;

	json_section_totals(json, s);
	json_uint(json_key(json, "calls"), s->slice.weight.samples);
	json_uint(json_key(json, "unclosed"), s->event->spans.unclosed);
	json_uint(json_key(json, "unopened"), s->event->spans.unopened);
	json_uint(json_key(json, "unfollowed"), s->event->spans.unfollowed);
	json_uint(json_key(json, "probe_cost_ns"), t->cost.whole_ns);
	json_uint(json_key(json, "probe_cost_inside_ns"), t->cost.inside_ns);
	json_open(json_key(json, "rows"), '[');
	for (size_t i = 0; i < s->shown; i++) {
		json_row(json, t, &s->grouping.rows.items[i], with_histograms);
		json_flush(json, out);
	}
	json_close(json, ']');
}
