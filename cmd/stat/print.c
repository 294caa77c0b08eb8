#include "cmd/stat/print.h"

#include "lib/base/json.h"
#include "lib/base/units.h"

#include <inttypes.h>
#include <math.h>

enum {
	NAME_WIDTH = 32,
	METRIC_WIDTH = 36
};

static uint64_t mean_of(const struct series *series)
{
	return (uint64_t)roundl(series->mean);
}

static const char *unit_of(const struct event *event)
{
	return event->unit == UNIT_NS ? "msec" : event->scale.unit;
}

static struct short_text value_of(const struct stat_row *row, bool has_commas)
{
	double factor = row->event->unit == UNIT_NS ? 1e-6 : row->event->scale.factor;
	struct short_text value;

	if (stat_row_absence(row))
		snprintf(value.text, sizeof(value.text), "%s", stat_row_absence(row));
	else if (factor)
		snprintf(value.text, sizeof(value.text), "%.2f", (double)row->counts.mean * factor);
	else if (has_commas)
		value = format_count(mean_of(&row->counts));
	else
		snprintf(value.text, sizeof(value.text), "%" PRIu64, mean_of(&row->counts));
	return value;
}

static double running_percent(const struct stat_row *row)
{
	return row->sum.enabled_ns ? percent_of(row->sum.running_ns, row->sum.enabled_ns) : 100;
}

/* As in perf, ":u" shows that the kernel's part was left out for want of privilege. */
static void add_name(struct buffer *out, const struct event *event)
{
	text_escape(out, bytes_of(event->name));
	if (event->kind == EVENT_COUNTER && event->user_only && !event->needs_privilege &&
	    !text_ends_with(event->name, ":u") && !text_ends_with(event->name, "/u"))
		buffer_add_text(out, text_ends_with(event->name, "/") ? "u" : ":u");
}

static void print_text_row(const struct stat_printer *p, const struct stat_table *table,
			   const struct stat_row *row)
{
	SCOPED(buffer_release) struct buffer line = { 0 }, name = { 0 }, comment = { 0 };
	struct metric metric = stat_row_metric(table, row);

	add_name(&name, row->event);
	if (metric.unit)
		buffer_printf(&comment, "# %8.*f%s %s", metric.decimals, metric.value,
			      metric.is_percent	    ? "%"
			      : metric.decimals < 3 ? " "
						    : "",
			      metric.unit);
	if (p->has_intervals)
		buffer_printf(&line, "%16.9f ", (double)table->end_ns / NS_PER_S);
	buffer_printf(&line, "%18s %-4s %-*s %-*s", value_of(row, true).text, unit_of(row->event),
		      NAME_WIDTH, buffer_text(&name), METRIC_WIDTH, buffer_text(&comment));
	if (p->has_spread && series_error(&row->counts))
		buffer_printf(&line, "  ( +-%6.2f%% )", series_error_percent(&row->counts));
	if (reading_is_multiplexed(&row->sum))
		buffer_printf(&line, "  (%.2f%%)", running_percent(row));
	while (line.data[line.size - 1] == ' ')
		line.size--;
	fprintf(p->out, "%s\n", buffer_text(&line));
}

static void print_times(const struct stat_printer *p, const struct stat_table *table)
{
	const struct series *elapsed = &table->elapsed_ns;

	if (p->has_spread)
		fprintf(p->out, "\n%18.6f +- %.6f seconds time elapsed  ( +-%6.2f%% )\n",
			(double)elapsed->mean / NS_PER_S, series_error(elapsed) / NS_PER_S,
			series_error_percent(elapsed));
	else
		fprintf(p->out, "\n%18.9f seconds time elapsed\n",
			(double)elapsed->mean / NS_PER_S);
	if (table->user_ns.count)
		fprintf(p->out, "\n%18.9f seconds user\n%18.9f seconds sys\n",
			(double)table->user_ns.mean / NS_PER_S,
			(double)table->system_ns.mean / NS_PER_S);
}

static void print_legend(const struct stat_printer *p, const struct stat_table *table)
{
	bool is_multiplexed = false, needs_privilege = false;

	vec_for(row, &table->rows) {
		is_multiplexed |= reading_is_multiplexed(&row->sum);
		needs_privilege |= row->event->needs_privilege;
	}
	if (is_multiplexed)
		fputs("\n A count with (N%) is an estimate, scaled up from the N% of the time that it had\n"
		      " a counter. For exact counts, give -e fewer hardware events.\n",
		      p->out);
	if (needs_privilege)
		fputs("\n Events that happen in the kernel are not permitted to this user; use sudo.\n",
		      p->out);
}

static void print_text(const struct stat_printer *p, const struct stat_table *table)
{
	SCOPED(buffer_release) struct buffer title = { 0 };

	text_escape(&title, bytes_of(p->subject));
	if (p->has_spread)
		buffer_printf(&title, " (%" PRIu64 " run%s)", table->elapsed_ns.count,
			      plural(table->elapsed_ns.count));
	if (!p->has_intervals)
		fprintf(p->out, "\n Performance counter stats for %s:\n\n", buffer_text(&title));
	else if (p->wants_header)
		fputs("#           time             counts unit events\n", p->out);
	vec_for(row, &table->rows)
		print_text_row(p, table, row);
	if (p->has_intervals)
		return;
	print_times(p, table);
	print_legend(p, table);
	fputc('\n', p->out);
}

static void print_csv_name(const struct stat_printer *p, const struct event *event)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	add_name(&name, event);
	if (!strstr(buffer_text(&name), p->separator) && !strchr(buffer_text(&name), '"')) {
		fputs(buffer_text(&name), p->out);
		return;
	}
	fputc('"', p->out);
	for (const char *s = buffer_text(&name); *s; s++)
		fprintf(p->out, "%s%c", *s == '"' ? "\"" : "", *s);
	fputc('"', p->out);
}

/* The columns are those of perf stat -x. */
static void print_csv(const struct stat_printer *p, const struct stat_table *table)
{
	const char *sep = p->separator;

	if (p->wants_header)
		fprintf(p->out,
			"%scount,unit,event,%srunning_ns,running_percent,metric,metric_unit\n",
			p->has_intervals ? "time," : "", p->has_spread ? "spread," : "");
	vec_for(row, &table->rows) {
		struct metric metric = stat_row_metric(table, row);

		if (p->has_intervals)
			fprintf(p->out, "%.9f%s", (double)table->end_ns / NS_PER_S, sep);
		fprintf(p->out, "%s%s%s%s", value_of(row, false).text, sep, unit_of(row->event),
			sep);
		print_csv_name(p, row->event);
		if (p->has_spread)
			fprintf(p->out, "%s%.2f%%", sep, series_error_percent(&row->counts));
		fprintf(p->out, "%s%" PRIu64 "%s%.2f%s", sep,
			row->sum.running_ns / table->elapsed_ns.count, sep, running_percent(row),
			sep);
		if (metric.unit)
			fprintf(p->out, "%.*f", metric.decimals, metric.value);
		fprintf(p->out, "%s%s\n", sep, metric.unit ?: "");
	}
}

static void json_mean(struct json *json, const struct series *series)
{
	if (series->count)
		json_uint(json, mean_of(series));
	else
		json_null(json);
}

static void json_row(struct json *json, const struct stat_printer *p,
		     const struct stat_table *table, const struct stat_row *row)
{
	const struct event *event = row->event;
	const char *absence = stat_row_absence(row);
	struct metric metric = stat_row_metric(table, row);

	json_open(json, '{');
	json_string(json_key(json, "name"), event->name);
	json_mean(json_key(json, "count"), &row->counts);
	json_string(json_key(json, "unit"),
		    *event->scale.unit ? event->scale.unit : event->unit_name);
	if (event->scale.factor)
		json_double(json_key(json, "scale"), event->scale.factor);
	json_bytes(json_key(json, "status"),
		   absence ? (struct bytes){ absence + 1, strlen(absence) - 2 }
			   : bytes_of(reading_is_multiplexed(&row->sum) ? "scaled" : "exact"));
	json_bool(json_key(json, "user_only"), event->user_only);
	json_uint(json_key(json, "enabled_ns"), row->sum.enabled_ns / table->elapsed_ns.count);
	json_uint(json_key(json, "running_ns"), row->sum.running_ns / table->elapsed_ns.count);
	if (p->has_spread)
		json_double(json_key(json, "spread_percent"), series_error_percent(&row->counts));
	if (metric.unit) {
		SCOPED(drop_memory)
		char *unit = xasprintf("%s%s", metric.is_percent ? "% " : "", metric.unit);

		json_double(json_key(json, "metric"), metric.value);
		json_string(json_key(json, "metric_unit"), unit);
	}
	json_close(json, '}');
}

static void print_json(const struct stat_printer *p, const struct stat_table *table)
{
	SCOPED(json_release) struct json json = { 0 };

	json_open(&json, '{');
	json_uint(json_key(&json, "version"), 1);
	if (p->has_intervals)
		json_uint(json_key(&json, "time_ns"), table->end_ns);
	json_mean(json_key(&json, "elapsed_ns"), &table->elapsed_ns);
	json_mean(json_key(&json, "user_ns"), &table->user_ns);
	json_mean(json_key(&json, "system_ns"), &table->system_ns);
	if (p->has_spread) {
		json_uint(json_key(&json, "runs"), table->elapsed_ns.count);
		json_double(json_key(&json, "elapsed_spread_percent"),
			    series_error_percent(&table->elapsed_ns));
	}
	json_open(json_key(&json, "events"), '[');
	vec_for(row, &table->rows)
		json_row(&json, p, table, row);
	json_close(&json, ']');
	json_close(&json, '}');
	json_end_line(&json, p->out);
}

void stat_print(struct stat_printer *p, const struct stat_table *table)
{
	if (p->format == FORMAT_JSON)
		print_json(p, table);
	else if (p->format == FORMAT_CSV)
		print_csv(p, table);
	else
		print_text(p, table);
	p->wants_header = false;
	fflush(p->out);
}
