#include "cmd/record/rotate.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

#include <ctype.h>

#define SHORTEST_NS (100 * NS_PER_MS)
#define OVERWRITE_NS (60 * NS_PER_S)

/* As in perf, 10m is a time and 10M a size. A bare number is neither. */
static bool parse_time_or_size(const char *text, uint64_t *out_ns, uint64_t *out_bytes)
{
	if (!*text || isdigit((unsigned char)text[strlen(text) - 1]))
		return false;
	if (parse_size(text, out_bytes) && !text_ends_with(text, "m"))
		return *out_bytes;
	*out_bytes = 0;
	return parse_duration(text, out_ns) && *out_ns >= SHORTEST_NS;
}

static struct error *set_rotate(void *given, const char *value)
{
	struct rotation_settings *settings = given;
	uint64_t ns = 0, bytes = 0;

	settings->rotates = true;
	if (!value || !strcmp(value, "signal"))
		return NULL;
	if (!parse_time_or_size(value, &ns, &bytes))
		return error_new(
			ERROR_USAGE,
			"'%s' does not say when to rotate; give a time of at least 100ms, such as 10m, or a size, such as 50MB",
			value);
	settings->every_ns = ns ?: settings->every_ns;
	settings->every_bytes = bytes ?: settings->every_bytes;
	return NULL;
}

static struct error *set_keep(void *settings, const char *value)
{
	struct series_limits *keep = &((struct rotation_settings *)settings)->keep, given = { 0 };

	if (!parse_uint(value, &given.count))
		given.count = 0;
	if (!given.count && !parse_time_or_size(value, &given.ns, &given.bytes))
		return error_new(
			ERROR_USAGE,
			"'%s' does not say how much to keep; give a number of files, such as 24, a time, such as 7d, or a size, such as 1GB",
			value);
	*keep = (struct series_limits){ given.count ?: keep->count, given.ns ?: keep->ns,
					given.bytes ?: keep->bytes };
	return NULL;
}

static struct error *set_last(void *settings, const char *value)
{
	uint64_t *last_ns = &((struct rotation_settings *)settings)->last_ns;

	if (parse_duration(value, last_ns) && *last_ns >= SHORTEST_NS)
		return NULL;
	return error_new(
		ERROR_USAGE,
		"'%s' does not say how long to keep samples; give a time of at least 100ms, such as 30s",
		value);
}

static struct error *set_overwrite(void *given, const char *value UNUSED)
{
	struct rotation_settings *settings = given;

	settings->last_ns = settings->last_ns ?: OVERWRITE_NS;
	return NULL;
}

static struct error *add_trigger(void *settings, const char *value)
{
	return triggers_add(&((struct rotation_settings *)settings)->triggers, value);
}

const struct option_def rotate_options[] = {
	{ 0, "rotate", "TIME|SIZE",
	  "start a new file, FILE.TIMESTAMP, after a time such as 10m or a size such as 50MB, and on SIGUSR2",
	  OPTION_CALLS(set_rotate) },
	{ 0, "keep", "COUNT|TIME|SIZE",
	  "delete this run's oldest files beyond a number, an age or a total size",
	  OPTION_CALLS(set_keep) },
	{ 0, "last", "TIME",
	  "keep only that much, in memory, and write it to FILE.TIMESTAMP on SIGUSR2, on a trigger and at the end",
	  OPTION_CALLS(set_last) },
	{ 0, "trigger", "CONDITION",
	  "with --last, write a file when a sample matches a condition, such as duration>200ms, or is of the event of that name",
	  OPTION_CALLS(add_trigger) },
	{ 0, "switch-output", "[=WHEN]",
	  "perf's name for --rotate; alone, it rotates only on SIGUSR2", OPTION_CALLS(set_rotate) },
	{ 0, "switch-max-files", "COUNT", "perf's name for --keep", OPTION_CALLS(set_keep) },
	{ 0, "overwrite", NULL, "perf's name for --last 1m", OPTION_CALLS(set_overwrite) },
	{ 0, "switch-output-event", "EVENT", "perf's name for --trigger",
	  OPTION_CALLS(add_trigger) },
	{ 0 },
};

struct error *rotation_settings_check(const struct rotation_settings *s)
{
	if (s->last_ns && (s->every_ns || s->every_bytes))
		return error_new(ERROR_USAGE,
				 "--rotate writes all samples, and --last only some; choose one");
	if (!s->last_ns && (s->triggers.conditions.count || s->triggers.events.count))
		return error_new(
			ERROR_USAGE,
			"a trigger writes the samples that --last has kept; add that, as in --last 30s");
	if (!rotation_is_wanted(s) && (s->keep.count || s->keep.ns || s->keep.bytes))
		return error_new(ERROR_USAGE,
				 "--keep limits the files of --rotate or --last; add one of those");
	return NULL;
}
