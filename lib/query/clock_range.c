/* The part of --time that deals with the wall clock. */
#include "lib/query/timerange.h"

#define DAY_NS (86400 * NS_PER_S)
#define MINUTE_NS (60 * NS_PER_S)

bool time_ranges_lack_dates(const time_ranges *ranges)
{
	return time_ranges_have(ranges, TIME_CLOCK);
}

struct error *time_ranges_miss(uint64_t first_ns, uint64_t last_ns)
{
	return error_new(ERROR_USAGE,
			 "the recording runs from %s to %s; give --time a range within that",
			 format_date(first_ns, 0).text, format_date(last_ns, 0).text);
}

/* Days are visited twice, as one may have only 23 hours. */
static uint64_t next_moment(const struct clock_time *time, uint64_t from_ns)
{
	for (int half_days = 0; half_days <= 6; half_days++) {
		uint64_t moments[2];
		size_t count =
			clock_time_moments(time, from_ns + half_days * (DAY_NS / 2), moments);

		for (size_t i = 0; i < count; i++)
			if (moments[i] >= from_ns)
				return moments[i];
	}
	return UINT64_MAX;
}

static void set_moment(struct time_point *point, uint64_t wall_ns)
{
	*point = (struct time_point){ .kind = TIME_WALL, .ns = wall_ns };
}

/* `anchor` is the range's first point that lacks a date. */
static struct error *choose_day(struct time_range *range, struct time_point *anchor,
				uint64_t first_ns, uint64_t last_ns)
{
	bool is_closed = anchor == &range->from && range->to.kind == TIME_CLOCK;
	uint64_t chosen_ns = 0, closest_ns = 0, least_gap_ns = UINT64_MAX;

	for (uint64_t at_ns = next_moment(&anchor->clock, first_ns - MIN(first_ns, DAY_NS));
	     at_ns <= last_ns + DAY_NS; at_ns = next_moment(&anchor->clock, at_ns + 1)) {
		uint64_t until_ns =
			is_closed ? next_moment(&range->to.clock, at_ns) : at_ns + MINUTE_NS;
		uint64_t gap_ns =
			until_ns < first_ns ? first_ns - until_ns : at_ns - MIN(at_ns, last_ns);

		if (!gap_ns && chosen_ns)
			return error_new(
				ERROR_USAGE,
				"the time of day in --time is ambiguous, as the recording runs from %s to %s; add the date and zone, as in %s",
				format_date(first_ns, 0).text, format_date(last_ns, 0).text,
				format_date(at_ns, 0).text);
		chosen_ns = gap_ns ? chosen_ns : at_ns;
		closest_ns = gap_ns < least_gap_ns ? at_ns : closest_ns;
		least_gap_ns = MIN(least_gap_ns, gap_ns);
	}
	if (!closest_ns || (is_closed && !chosen_ns))
		return time_ranges_miss(first_ns, last_ns);
	set_moment(anchor, closest_ns);
	return NULL;
}

struct error *time_ranges_add_dates(time_ranges *ranges, uint64_t first_ns, uint64_t last_ns)
{
	vec_for(range, ranges) {
		struct time_point *anchor =
			range->from.kind == TIME_CLOCK ? &range->from : &range->to;

		if (anchor->kind == TIME_CLOCK && range->from.kind != TIME_WALL) {
			if (!first_ns)
				return error_new(
					ERROR_USAGE,
					"a time of day needs a recording that has a date, in a readable file; for a pipe, add the date, and for perf.data, use 'perf record -k mono'");
			TRY(choose_day(range, anchor, first_ns, last_ns));
		}
		if (range->to.kind == TIME_CLOCK)
			set_moment(&range->to, next_moment(&range->to.clock, range->from.ns));
	}
	return NULL;
}

bool time_ranges_may_overlap(const time_ranges *ranges, uint64_t start_ns, uint64_t end_ns)
{
	vec_for(range, ranges) {
		const struct time_point *from = &range->from, *to = &range->to;

		/* Other kinds of point depend on all the files. */
		if ((from->kind != TIME_WALL && from->kind != TIME_OPEN) ||
		    (to->kind != TIME_WALL && to->kind != TIME_OPEN) ||
		    (from->ns <= end_ns && (to->kind == TIME_OPEN || to->ns >= start_ns)))
			return true;
	}
	return !ranges->count;
}

uint64_t time_quantum_for(const time_ranges *ranges, uint64_t first_ns, uint64_t length_ns)
{
	enum {
		MOST_INTERVALS = 24
	};
	static const uint64_t steps_ms[] = { 1,	     10,     100,     200,     500,	1000,
					     2000,   5000,   10000,   30000,   60000,	120000,
					     300000, 600000, 1800000, 3600000, 7200000, 21600000 };
	const struct time_span span = { first_ns, first_ns, first_ns + length_ns, 0 };

	if (!length_ns)
		return NS_PER_S;
	if (!time_ranges_have(ranges, TIME_ABSOLUTE))
		length_ns = MIN(time_ranges_end(ranges, &span), span.last_ns) -
			    MAX(time_ranges_start(ranges, &span), first_ns);
	length_ns = MIN(length_ns, span.last_ns - first_ns);
	for (size_t i = 0; i < ARRAY_SIZE(steps_ms); i++)
		if (length_ns <= MOST_INTERVALS * steps_ms[i] * NS_PER_MS)
			return steps_ms[i] * NS_PER_MS;
	return DAY_NS;
}

struct short_text time_interval_name(uint64_t start_ns, uint64_t quantum_ns, bool is_wall_clock)
{
	int decimals = quantum_ns % 1000	? 9
		       : quantum_ns % NS_PER_MS ? 6
		       : quantum_ns % NS_PER_S	? 3
						: 0;
	struct short_text out;

	if (is_wall_clock)
		return format_date(start_ns, decimals);
	/* The zeros make the names sort in time order. */
	snprintf(out.text, sizeof(out.text), "%0*.*Lf", 9 + decimals + !!decimals, decimals,
		 (long double)start_ns / NS_PER_S);
	return out;
}
