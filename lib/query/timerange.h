/* The time ranges of --time. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

struct time_point {
	enum {
		TIME_OPEN,
		TIME_ABSOLUTE,
		TIME_FROM_START,
		TIME_PERCENT
	} kind;
	uint64_t ns;
	double percent;
};

struct time_range {
	struct time_point from, to;
};

/* A sample must lie in one of them; none means any time. */
typedef VEC(struct time_range) time_ranges;

/* When a recording began, and the times of its first and last samples, which are 0% and 100%. */
struct time_span {
	uint64_t start_ns, first_ns, last_ns;
};

/* FROM,TO in seconds, +DURATION or N%; also perf's 10%/2 and 0%-10%, and lists of those. */
struct error *time_ranges_parse(time_ranges *ranges, const char *text);

bool time_ranges_have_percentages(const time_ranges *ranges);
/* Where the last range ends; UINT64_MAX if it is open, or there is none. */
uint64_t time_ranges_end(const time_ranges *ranges, const struct time_span *span);
bool time_ranges_hold(const time_ranges *ranges, const struct time_span *span, uint64_t time_ns);
