#include "lib/query/timerange.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

static bool parse_point(const char *text, struct time_point *out)
{
	*out = (struct time_point){ 0 };
	if (!*text)
		return true;
	if (text_ends_with(text, "%")) {
		out->kind = TIME_PERCENT;
		return parse_percent(text, &out->percent);
	}
	if (strpbrk(text, ":-")) {
		uint64_t moments[2];

		if (!parse_clock_time(text, &out->clock))
			return false;
		out->kind = TIME_CLOCK;
		if (out->clock.has_date && clock_time_moments(&out->clock, 0, moments) == 1)
			*out = (struct time_point){ .kind = TIME_WALL, .ns = moments[0] };
		return true;
	}
	/* A bare number is an absolute timestamp. With a + or a unit, it counts from the start. */
	out->kind = text[strspn(text, "0123456789.")] ? TIME_FROM_START : TIME_ABSOLUTE;
	return parse_duration(text + (*text == '+'), &out->ns);
}

static bool add_range(time_ranges *ranges, const char *from, const char *to)
{
	struct time_range *range = vec_add(ranges);

	if (!parse_point(from, &range->from) || !parse_point(to, &range->to))
		return false;
	return range->from.kind != range->to.kind ||
	       (range->from.ns <= range->to.ns && range->from.percent <= range->to.percent);
}

/* 0%-10%, or 10%/2 for the second tenth */
static bool add_slice(time_ranges *ranges, char *text)
{
	char *second = strpbrk(text, "/-");
	uint64_t number;
	double size;

	if (!second)
		return false;

	bool is_range = *second == '-';

	*second++ = 0;
	if (is_range)
		return text_ends_with(second, "%") && add_range(ranges, text, second);
	if (!parse_percent(text, &size) || !parse_uint(second, &number) || !number ||
	    size * (double)number > 100)
		return false;
	vec_push(ranges,
		 (struct time_range){ { TIME_PERCENT, .percent = size * (double)(number - 1) },
				      { TIME_PERCENT, .percent = size * (double)number } });
	return true;
}

static bool add_word(time_ranges *ranges, char *word)
{
	if (strstr(word, "%/") || strstr(word, "%-")) {
		for (char *slice; (slice = strsep(&word, ","));)
			if (!add_slice(ranges, slice))
				return false;
		return true;
	}

	const char *from = strsep(&word, ",");

	/* For perf, a lone percentage is the first slice of that size. */
	if (!word && text_ends_with(from, "%"))
		return add_range(ranges, "", from);
	return add_range(ranges, from, word ?: "");
}

/* A space separates ranges, unless a time of day follows it, after a date or a comma. */
static void join_words(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		bool follows_date = out - text >= 10 && out[-3] == '-' && out[-6] == '-';

		if (*in == ' ' && follows_date && strspn(in + 1, "0123456789") < 3 &&
		    in[1 + strspn(in + 1, "0123456789")] == ':')
			*out++ = 'T';
		else if (*in != ' ' || out == text || out[-1] != ',' ||
			 !strchr(":-", in[1 + strspn(in + 1, "0123456789")] ?: ' '))
			*out++ = *in;
	}
	*out = 0;
}

/* Daylight saving skips an hour, and repeats one. */
static bool has_unclear_date(const time_ranges *ranges)
{
	vec_for(range, ranges)
		if (range->from.clock.has_date || range->to.clock.has_date)
			return true;
	return false;
}

struct error *time_ranges_parse(time_ranges *ranges, const char *text)
{
	SCOPED(string_vec_release) string_vec words = { 0 };
	SCOPED(drop_memory) char *joined = xstrdup(text);

	join_words(joined);
	string_vec_split(&words, joined, " ");

	bool ok = words.count;

	vec_for(word, &words)
		ok = ok && add_word(ranges, *word);
	if (ok && has_unclear_date(ranges))
		return error_new(
			ERROR_USAGE,
			"the clocks change at a time in '%s'; add its zone, as in 02:30+01:00",
			text);
	if (ok)
		return NULL;
	return error_new(
		ERROR_USAGE,
		"bad time range '%s'; write FROM,TO in rising order, as in +2s,+5s or 10%%,50%% or 12:05,12:30 or 2027-03-01T12:05,12:30 or the seconds that 'prof script' shows",
		text);
}

bool time_ranges_have(const time_ranges *ranges, enum time_kind kind)
{
	vec_for(range, ranges)
		if (range->from.kind == kind || range->to.kind == kind)
			return true;
	return false;
}

static uint64_t point_ns(const struct time_point *point, const struct time_span *span,
			 uint64_t if_open)
{
	if (point->kind == TIME_PERCENT)
		return span->first_ns +
		       (uint64_t)((double)(span->last_ns - span->first_ns) * point->percent / 100);
	if (point->kind == TIME_WALL)
		return point->ns - MIN(point->ns, span->wall_minus_clock_ns);
	return point->kind == TIME_OPEN
		       ? if_open
		       : point->ns + (point->kind == TIME_FROM_START ? span->start_ns : 0);
}

uint64_t time_ranges_start(const time_ranges *ranges, const struct time_span *span)
{
	uint64_t start_ns = ranges->count ? UINT64_MAX : 0;

	vec_for(range, ranges)
		start_ns = MIN(start_ns, point_ns(&range->from, span, 0));
	return start_ns;
}

uint64_t time_ranges_end(const time_ranges *ranges, const struct time_span *span)
{
	uint64_t end_ns = ranges->count ? 0 : UINT64_MAX;

	vec_for(range, ranges)
		end_ns = MAX(end_ns, point_ns(&range->to, span, UINT64_MAX));
	return end_ns;
}

uint64_t time_ranges_next_edge(const time_ranges *ranges, const struct time_span *span,
			       uint64_t time_ns)
{
	uint64_t next_ns = UINT64_MAX;

	vec_for(range, ranges) {
		const uint64_t edges[] = { point_ns(&range->from, span, 0),
					   point_ns(&range->to, span, UINT64_MAX) };

		for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
			next_ns = edges[i] > time_ns ? MIN(next_ns, edges[i]) : next_ns;
	}
	return next_ns;
}

bool time_ranges_hold(const time_ranges *ranges, const struct time_span *span, uint64_t time_ns)
{
	vec_for(range, ranges) {
		/* A percentage range excludes its end, so that adjacent ranges do not overlap. */
		bool leaves_end = range->to.kind == TIME_PERCENT && range->to.percent < 100;

		if (time_ns >= point_ns(&range->from, span, 0) &&
		    time_ns + leaves_end <= point_ns(&range->to, span, UINT64_MAX))
			return true;
	}
	return !ranges->count;
}
