#include "lib/base/date.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

struct short_text format_date(uint64_t wall_ns, int decimals)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	char whole[20], fraction[11], zone[6];
	struct short_text out;
	struct tm tm;

	localtime_r(&seconds, &tm);
	strftime(whole, sizeof(whole), "%FT%T", &tm);
	strftime(zone, sizeof(zone), "%z", &tm);
	snprintf(fraction, sizeof(fraction), ".%09u", (unsigned int)(wall_ns % NS_PER_S));
	snprintf(out.text, sizeof(out.text), "%s%.*s%.3s:%s", whole, decimals ? decimals + 1 : 0,
		 fraction, zone, zone + 3);
	return out;
}

static const char *take_fraction(const char *text, uint64_t *out_ns)
{
	if (*text != '.')
		return text;
	for (uint64_t unit_ns = NS_PER_S / 10; isdigit((unsigned char)*++text); unit_ns /= 10)
		*out_ns += unit_ns * (*text - '0');
	return text;
}

static bool parse_time_of_day(const char *text, struct clock_time *out)
{
	struct tm tm = { 0 };
	const char *rest = strptime(text, "%H:%M", &tm);

	if (rest && *rest == ':' && (rest = strptime(rest, ":%S", &tm)))
		rest = take_fraction(rest, &out->ns);
	out->has_zone = rest && *rest;
	if (out->has_zone)
		rest = strptime(rest, "%z", &tm);
	out->second_of_day = tm.tm_hour * 3600 + tm.tm_min * 60 + tm.tm_sec;
	out->zone_s = (int)tm.tm_gmtoff;
	return rest && !*rest;
}

bool parse_clock_time(const char *text, struct clock_time *out)
{
	enum {
		LAST_YEAR = 2200 - 1900
	};
	struct tm tm = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &tm);

	*out = (struct clock_time){
		.has_date = rest, .year = tm.tm_year, .month = tm.tm_mon, .day = tm.tm_mday
	};
	if (!rest)
		return parse_time_of_day(text, out);
	/* timegm() moves a day such as February 30 into the next month. */
	if (tm.tm_year > LAST_YEAR || timegm(&tm) < 0 || tm.tm_mday != out->day)
		return false;
	return !*rest || (*rest == 'T' && parse_time_of_day(rest + 1, out));
}

size_t clock_time_moments(const struct clock_time *time, uint64_t day_ns, uint64_t out[2])
{
	struct tm day = { .tm_year = time->year, .tm_mon = time->month, .tm_mday = time->day };
	time_t seconds = (time_t)(day_ns / NS_PER_S) + time->zone_s;
	size_t count = 0;

	if (!time->has_date)
		(time->has_zone ? gmtime_r : localtime_r)(&seconds, &day);
	day.tm_hour = time->second_of_day / 3600;
	day.tm_min = time->second_of_day / 60 % 60;
	day.tm_sec = time->second_of_day % 60;
	for (int is_summer = !time->has_zone; is_summer >= 0; is_summer--) {
		struct tm tm = day;

		tm.tm_isdst = is_summer;
		seconds = time->has_zone ? timegm(&tm) - time->zone_s : mktime(&tm);
		if (seconds >= 0 && tm.tm_isdst == is_summer)
			out[count++] = seconds * NS_PER_S + time->ns;
	}
	return count;
}
