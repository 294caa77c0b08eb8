#include "lib/base/units.h"

#include "lib/base/io.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <strings.h>
#include <time.h>

struct unit {
	const char *suffix;
	uint64_t scale;
};

static uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_namespace_offset_ns(uint32_t pid)
{
	SCOPED(drop_memory) char *folder = pid ? xasprintf("/proc/%u", pid) : xstrdup("/proc/self");
	SCOPED(drop_memory)
	char *offsets_path = xasprintf("%s/timens_offsets", folder),
	     *own_path = xasprintf("%s/ns/time", folder),
	     *children_path = xasprintf("%s/ns/time_for_children", folder);
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct stat own, children;

	/* timens_offsets describes time_for_children, which differs after an unshare(). */
	if (!io_read_file(offsets_path, &text) ||
	    (!stat(own_path, &own) && !stat(children_path, &children) &&
	     own.st_ino != children.st_ino))
		return 0;

	/* The first line is "monotonic SECONDS NANOSECONDS". */
	char *rest = buffer_text(&text) + strcspn(buffer_text(&text), " ");
	int64_t seconds = strtoll(rest, &rest, 10);
	return seconds * (int64_t)NS_PER_S + strtoll(rest, NULL, 10);
}

static int64_t own_offset_ns;

static void read_own_offset(void)
{
	own_offset_ns = clock_namespace_offset_ns(0);
}

uint64_t clock_now_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_own_offset);
	return clock_read(CLOCK_MONOTONIC) - own_offset_ns;
}

uint64_t clock_wall_ns(void)
{
	return clock_read(CLOCK_REALTIME);
}

uint64_t clock_cpu_ns(void)
{
	return clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t clock_thread_cpu_ns(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

bool parse_uint(const char *text, uint64_t *out)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*out = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !*end;
}

/* Parses a decimal number and one of `units` without floating point, and advances `*text`. */
static bool take_scaled(const char **text, const struct unit *units, uint64_t *out)
{
	unsigned __int128 digits = 0, divisor = 1;
	size_t count = 0, letters = 0;
	const char *s = *text;

	for (bool fraction = false; isdigit((unsigned char)*s) || (*s == '.' && !fraction); s++) {
		if (*s == '.') {
			fraction = true;
			continue;
		}
		digits = digits * 10 + (*s - '0');
		divisor *= fraction ? 10 : 1;
		if (++count > 24)
			return false;
	}
	s += strspn(s, " ");
	while (isalpha((unsigned char)s[letters]))
		letters++;
	for (; count && units->suffix; units++) {
		if (strlen(units->suffix) != letters || strncasecmp(s, units->suffix, letters) != 0)
			continue;
		digits = digits * units->scale / divisor;
		*out = digits;
		*text = s + letters;
		return digits <= INT64_MAX;
	}
	return false;
}

bool parse_count(const char *text, uint64_t *out)
{
	static const struct unit units[] = {
		{ "", 1 },	  { "hz", 1 },	       { "k", 1000 }, { "khz", 1000 },
		{ "m", 1000000 }, { "g", 1000000000 }, { 0 },
	};

	return take_scaled(&text, units, out) && !*text;
}

bool parse_size(const char *text, uint64_t *out)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "b", 1 },	       { "k", 1 << 10 },   { "kb", 1 << 10 },
		{ "kib", 1 << 10 }, { "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 },
		{ "g", 1 << 30 },   { "gb", 1 << 30 }, { "gib", 1 << 30 }, { 0 },
	};

	return take_scaled(&text, units, out) && !*text;
}

bool parse_duration(const char *text, uint64_t *out_ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", NS_PER_MS },
		{ "", NS_PER_S },
		{ "s", NS_PER_S },
		{ "sec", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
		{ 0 },
	};

	*out_ns = 0;
	do {
		uint64_t part;

		if (!take_scaled(&text, units, &part) || (*out_ns += part) > INT64_MAX)
			return false;
		/* Only the last part may go without a unit, as in 1m30. */
		if (*text && !isalpha((unsigned char)text[-1]))
			return false;
	} while (*text);
	return true;
}

bool parse_milliseconds(const char *text, uint64_t *out_ns)
{
	if (!parse_uint(text, out_ns))
		return parse_duration(text, out_ns);
	*out_ns = MIN(*out_ns, UINT32_MAX) * NS_PER_MS;
	return true;
}

bool parse_percent(const char *text, double *out)
{
	char *end;

	*out = strtod(text, &end);
	return end != text && (!*end || !strcmp(end, "%")) && *out >= 0 && *out <= 100;
}

static bool take_id(const char **text, uint32_t *out)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;

	unsigned long value = strtoul(*text, &end, 10);

	*text = end;
	*out = value;
	return value <= INT32_MAX;
}

bool parse_id_list(const char *text, id_vec *out)
{
	enum {
		MAX_RANGE = 1 << 14
	};
	static const char separators[] = ", \n";

	text += strspn(text, " ");
	do {
		uint32_t first, last;

		if (!take_id(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_id(&text, &last) || last < first || last - first > MAX_RANGE)
				return false;
		}
		for (uint32_t id = first; id <= last; id++)
			if (!id_vec_contains(out, id))
				vec_push(out, id);
		text += strspn(text, separators);
	} while (*text);
	return true;
}

struct short_text format_count(uint64_t count)
{
	struct short_text out = { 0 };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0, at = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			out.text[at++] = ',';
		out.text[at++] = digits[i];
	}
	return out;
}

/* Formats three significant digits in the largest unit that fits. Units differ by 1,000. */
static struct short_text format_scaled(uint64_t amount, const char *const units[4])
{
	struct short_text out;
	double value = (double)amount;
	size_t unit = 0;

	for (; value >= 999.5 && unit < 3; unit++)
		value /= 1000;
	int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[unit]);
	return out;
}

struct short_text format_size(uint64_t bytes)
{
	return format_scaled(bytes, (const char *const[]){ "B", "kB", "MB", "GB" });
}

struct short_text format_duration(uint64_t ns)
{
	return format_scaled(ns, (const char *const[]){ "ns", "us", "ms", "s" });
}

struct short_text format_share(uint64_t part, uint64_t whole)
{
	struct short_text out;
	double share = percent_of(part, whole);

	if (part && share < 0.05)
		return (struct short_text){ "<0.1%" };
	if (part < whole && share > 99.9)
		share = 99.9;
	snprintf(out.text, sizeof(out.text), "%.*f%%", part && part != whole, share);
	return out;
}
