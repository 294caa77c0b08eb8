#include "cmd/stat/table.h"

#include "lib/event/counter.h"

#include <math.h>

static void series_add(struct series *s, uint64_t value)
{
	long double distance = value - s->mean;

	s->mean += distance / ++s->count;
	s->squares += distance * (value - s->mean);
}

double series_error(const struct series *s)
{
	return s->count < 2 ? 0 : (double)sqrtl(s->squares / (s->count - 1) / s->count);
}

double series_error_percent(const struct series *s)
{
	return s->mean > 0 ? 100 * series_error(s) / (double)s->mean : 0;
}

void stat_table_add(struct stat_table *table, const struct event_list *events,
		    const struct count_result *result)
{
	for (size_t i = 0; i < events->sampled; i++) {
		struct stat_row *row = vec_at(&table->rows, i);
		const struct reading *reading = &result->readings[i];

		row->event = &events->events.items[i];
		row->sum.count += reading->count;
		row->sum.enabled_ns += reading->enabled_ns;
		row->sum.running_ns += reading->running_ns;
		/* A target that never ran has no enabled time, and its count is truly 0. */
		if (row->event->kernel_events.count &&
		    (reading->running_ns || !reading->enabled_ns))
			series_add(&row->counts, reading_scaled(reading));
	}
	series_add(&table->elapsed_ns, result->elapsed_ns);
	if (result->has_cpu_times) {
		series_add(&table->user_ns, result->user_ns);
		series_add(&table->system_ns, result->system_ns);
	}
	table->end_ns = result->end_ns;
}

const char *stat_row_absence(const struct stat_row *row)
{
	if (row->event->kernel_events.count)
		return row->counts.count ? NULL : "<not counted>";
	return row->event->needs_privilege ? "<not permitted>" : "<not supported>";
}

static bool is_counter(const struct stat_row *row, const char *name)
{
	return row->event->counter && !strcmp(row->event->counter->name, name);
}

static bool count_same_code(const struct event *a, const struct event *b)
{
	const struct kernel_event *x = a->kernel_events.items, *y = b->kernel_events.items;

	return x->attr.exclude_kernel == y->attr.exclude_kernel &&
	       x->attr.exclude_user == y->attr.exclude_user && x->core_pmu == y->core_pmu &&
	       a->kernel_events.count == b->kernel_events.count;
}

/* The count of the named counter that is comparable with `row`, from its group if possible; or 0.
 */
static double partner_count(const struct stat_table *table, const struct stat_row *row,
			    const char *name)
{
	double count = 0;

	vec_for(other, &table->rows)
		if (is_counter(other, name) && other->counts.count &&
		    count_same_code(row->event, other->event) &&
		    (!count || other->event->group == row->event->group))
			count = (double)other->counts.mean;
	return count;
}

static double cpu_time_ns(const struct stat_table *table)
{
	vec_for(row, &table->rows)
		if (row->event->unit == UNIT_NS && row->counts.count)
			return (double)row->counts.mean;
	return 0;
}

static struct metric rate_of(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t step = 0;

	for (; per_second >= 1000 && step + 1 < ARRAY_SIZE(units); step++)
		per_second /= 1000;
	return (struct metric){ per_second, units[step], 3, false };
}

struct metric stat_row_metric(const struct stat_table *table, const struct stat_row *row)
{
	static const struct {
		const char *part, *whole, *unit;
		bool is_percent;
	} ratios[] = {
		{ "instructions", "cycles", "insn per cycle", false },
		{ "branch-misses", "branches", "of all branches", true },
		{ "cache-misses", "cache-references", "of all cache refs", true },
		{ "L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache accesses", true },
		{ "LLC-load-misses", "LLC-loads", "of all LL-cache accesses", true },
		{ "stalled-cycles-frontend", "cycles", "frontend cycles idle", true },
		{ "stalled-cycles-backend", "cycles", "backend cycles idle", true },
	};
	double count = (double)row->counts.mean, cpu_ns = cpu_time_ns(table);

	if (!row->counts.count || row->event->scale.factor)
		return (struct metric){ 0 };
	if (row->event->unit == UNIT_NS)
		return (struct metric){ count / (double)table->elapsed_ns.mean, "CPUs utilized", 3,
					false };
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
		double whole = is_counter(row, ratios[i].part)
				       ? partner_count(table, row, ratios[i].whole)
				       : 0;

		if (whole)
			return (struct metric){ (ratios[i].is_percent ? 100 : 1) * count / whole,
						ratios[i].unit, 2, ratios[i].is_percent };
	}
	if (!cpu_ns)
		return (struct metric){ 0 };
	if (is_counter(row, "cycles"))
		return (struct metric){ count / cpu_ns, "GHz", 3, false };
	return rate_of(count / cpu_ns * 1e9);
}
