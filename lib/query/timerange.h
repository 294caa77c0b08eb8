/* The time ranges of --time. */
#pragma once

#include "lib/base/date.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"

enum time_kind {
	TIME_OPEN,
	TIME_ABSOLUTE,
	TIME_FROM_START,
	TIME_PERCENT,
	TIME_WALL,
	TIME_CLOCK, /* a time of day, which time_ranges_add_dates() makes a TIME_WALL */
};

struct time_point {
	enum time_kind kind;
	uint64_t ns;
	double percent;
	struct clock_time clock;
};

struct time_range {
	struct time_point from, to;
};

/* A sample must lie in one of them; none means any time. */
typedef VEC(struct time_range) time_ranges;

/* When a recording began, and the times of its first and last samples, which are 0% and 100%. */
struct time_span {
	uint64_t start_ns, first_ns, last_ns;
	uint64_t wall_minus_clock_ns;
};

/* FROM,TO in seconds, +DURATION, N% or clock times; also perf's 10%/2 and 0%-10%, and lists of
 * those. */
struct error *time_ranges_parse(time_ranges *ranges, const char *text);

bool time_ranges_have(const time_ranges *ranges, enum time_kind kind);

static inline bool time_ranges_have_percentages(const time_ranges *ranges)
{
	return time_ranges_have(ranges, TIME_PERCENT);
}

uint64_t time_ranges_start(const time_ranges *ranges, const struct time_span *span);
/* Where the last range ends; UINT64_MAX if it is open, or there is none. */
uint64_t time_ranges_end(const time_ranges *ranges, const struct time_span *span);
/* The first start or end of a range after `time_ns`, or UINT64_MAX. */
uint64_t time_ranges_next_edge(const time_ranges *ranges, const struct time_span *span,
			       uint64_t time_ns);
bool time_ranges_hold(const time_ranges *ranges, const struct time_span *span, uint64_t time_ns);

/* The rest is in clock_range.c, and takes wall-clock times. */

bool time_ranges_lack_dates(const time_ranges *ranges);

/* Gives each time of day the one date at which the recording has it. `first_ns` is 0 if unknown. */
struct error *time_ranges_add_dates(time_ranges *ranges, uint64_t first_ns, uint64_t last_ns);

/* False only if no sample between those times can be in a range. */
bool time_ranges_may_overlap(const time_ranges *ranges, uint64_t start_ns, uint64_t end_ns);

/* The error for ranges that lie outside the recording. */
struct error *time_ranges_miss(uint64_t first_ns, uint64_t last_ns);

/* The default interval of -s time: a round one that makes up to two dozen rows. */
uint64_t time_quantum_for(const time_ranges *ranges, uint64_t first_ns, uint64_t length_ns);

/* The value of the key `time`, which --time accepts too. */
struct short_text time_interval_name(uint64_t start_ns, uint64_t quantum_ns, bool is_wall_clock);
