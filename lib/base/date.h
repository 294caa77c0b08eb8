/* Dates and times of day, as people type and read them. Wall-clock times count from 1970. */
#pragma once

#include "lib/base/units.h"

/* 2027-03-01T12:05:30.250+01:00, in the local zone, with that many decimals. */
struct short_text format_date(uint64_t wall_ns, int decimals);

/* What was typed: a date, a time of day or both, and perhaps a zone. */
struct clock_time {
	bool has_date, has_zone;
	int year, month, day;
	int second_of_day;
	uint64_t ns;
	int zone_s; /* east of UTC */
};

/* 12:05, 12:05:30.25, 2027-03-01 or 2027-03-01T12:05; a time may end in Z, +01:00 or +0100. */
bool parse_clock_time(const char *text, struct clock_time *out);

/*
 * The moments that it can mean, earliest first: none in an hour that daylight saving skips, and two
 * in one that it repeats. Without a date, they are those of the day that holds `day_ns`.
 */
size_t clock_time_moments(const struct clock_time *time, uint64_t day_ns, uint64_t out[2]);
