#include "cmd/commands.h"
#include "cmd/view/settings.h"
#include "lib/base/json.h"
#include "lib/event/counter.h"

struct list_settings {
	const char *format;
};

enum list_kind {
	LIST_SOFTWARE,
	LIST_HARDWARE,
	LIST_ALL
};

struct listing {
	enum output_format format;
	struct json json;
};

static const struct option_def list_options[] = {
	{ 0, "format", "FORMAT", "text (default) or json",
	  OPTION_SETS(struct list_settings, format) },
	{ 0 },
};

static void list_counter(struct listing *l, const struct counter *counter, const char *kind)
{
	if (l->format == FORMAT_TEXT) {
		printf("  %-26s%s", counter->name, counter->description);
		printf(counter->alias ? " (also %s)\n" : "\n", counter->alias);
		return;
	}
	json_open(&l->json, '{');
	json_string(json_key(&l->json, "name"), counter->name);
	json_string(json_key(&l->json, "kind"), kind);
	json_string(json_key(&l->json, "description"), counter->description);
	json_close(&l->json, '}');
}

static void list_counters(struct listing *l, bool software)
{
	size_t count = 0;

	if (l->format == FORMAT_TEXT)
		printf("%s events:\n", software ? "Software" : "Hardware");
	for (const struct counter *c = counters; c->name; c++) {
		if ((c->type == PERF_TYPE_SOFTWARE) != software ||
		    (!software && !counter_is_supported(c, perf_try)))
			continue;
		list_counter(l, c, software ? "software" : "hardware");
		count++;
	}
	if (!count && l->format == FORMAT_TEXT)
		puts("  none that this user can sample on this machine; the default is cpu-clock");
}

static struct error *list(const struct list_settings *settings, char **operands)
{
	struct listing l = { 0 };
	int kind = LIST_ALL;

	TRY(output_format_parse(settings->format, FORMAT_JSON, &l.format));
	if (operands[0])
		TRY(option_choose("kind of event", operands[0],
				  (const char *const[]){ "sw", "hw", NULL }, &kind));
	json_open(&l.json, '{');
	json_uint(json_key(&l.json, "version"), 1);
	json_open(json_key(&l.json, "events"), '[');
	if (kind == LIST_ALL || kind == LIST_SOFTWARE)
		list_counters(&l, true);
	if (kind == LIST_ALL || kind == LIST_HARDWARE)
		list_counters(&l, false);
	json_close(&l.json, ']');
	json_close(&l.json, '}');
	if (l.format == FORMAT_JSON)
		json_end_line(&l.json, stdout);
	json_release(&l.json);
	return NULL;
}

struct error *cmd_list(int argc, char **argv, int *status UNUSED)
{
	struct list_settings settings = { 0 };
	const struct option_group groups[] = { { "Output", list_options, &settings }, { 0 } };
	struct command_line line = {
		.usage = "[sw | hw] [OPTIONS]\n\nLists the events that -e takes on this machine.",
		.groups = groups,
		.most_operands = 1
	};

	TRY(command_line_parse(&line, argc, argv));
	return line.helped ? NULL : list(&settings, line.operands);
}
