#include "cmd/print/tally.h"
#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/print/print.h"
#include "cmd/print/problems.h"
#include "cmd/print/slowest.h"
#include "cmd/view/input.h"
#include "lib/base/units.h"
#include "lib/query/caveats.h"
#include "lib/query/whole_waits.h"

struct tally_settings {
	struct input_settings input;
	struct view_settings view;
	const char *format;
	bool histogram;
	uint64_t slowest;
};

struct tally_command {
	struct sample_sink sink;
	const struct tally_settings *settings;
	enum output_format format;
	struct input input;
	struct aggregate aggregate;
	struct sample_sink counter; /* takes spans and whole waits */
	struct wait_joiner joiner;
	struct breakdown breakdown;
	timing_list timings;
	struct problems problems;
	VEC(slow_spans) slowest; /* by event */
	struct json json;
	string_vec caveats;
	size_t printed;
};

static struct error *set_slowest(void *settings, const char *value)
{
	uint64_t *count = &((struct tally_settings *)settings)->slowest;

	if (!parse_count(value, count))
		return error_new(ERROR_USAGE, "'%s' is not a number of calls; write --slowest 10",
				 value);
	return NULL;
}

static const struct option_def tally_options[] = {
	{ 0, "histogram", NULL, "show a histogram of call durations under each row",
	  OPTION_SETS(struct tally_settings, histogram) },
	{ 0, "slowest", "N",
	  "list the N slowest calls, with their start, thread and labels, and where their time went",
	  OPTION_CALLS(set_slowest) },
	{ 0, "format", "FORMAT", "output format: text (default), json or csv",
	  OPTION_SETS(struct tally_settings, format), .choices = "text json csv" },
	{ 0 },
};

/* A tally has no call trees and no wall-clock event, and always sorts by total time. */
static const struct option_override tally_overrides[] = {
	{ "only-event",
	  "show only the spans whose event matches this name or shell pattern, or with off-cpu the waits" },
	{ "percent-limit", "hide rows with less than N percent of the total time; 0 shows all" },
	{ "wall-clock", NULL },
	{ "callers", NULL },
	{ "callees", NULL },
	{ "children", NULL },
	{ "no-children", NULL },
	{ 0 },
};

static void tally_command_release(struct tally_command *t)
{
	vec_for(spans, &t->slowest)
		vec_release(spans);
	vec_release(&t->slowest);
	vec_release(&t->timings);
	problems_release(&t->problems);
	wait_joiner_release(&t->joiner);
	breakdown_release(&t->breakdown);
	string_vec_release(&t->caveats);
	json_release(&t->json);
	aggregate_release(&t->aggregate);
	input_release(&t->input);
}

/* Waits are tallied if they are asked for, or if there are no spans. */
static bool is_tallied(const struct tally_command *t, const struct profile_event *event)
{
	return event->kind == PROFILE_SPAN ||
	       (event->kind == PROFILE_OFF_CPU &&
		(t->settings->view.rules.event ||
		 !profile_find_event(&t->input.profile, PROFILE_SPAN)));
}

static struct error *take_sample(struct sample_sink *sink, const struct sample *sample)
{
	struct tally_command *t = CONTAINER_OF(sink, struct tally_command, sink);
	const struct profile_event *event = &t->input.profile.events.items[sample->context.event];

	problems_add(&t->problems, &t->input.profile, sample);
	if (!is_tallied(t, event))
		return NULL;
	return event->kind == PROFILE_SPAN ? t->counter.take(&t->counter, sample)
					   : wait_joiner_take(&t->joiner, sample);
}

static struct error *count_sample(struct sample_sink *sink, const struct sample *sample)
{
	struct tally_command *t = CONTAINER_OF(sink, struct tally_command, counter);
	const struct profile *profile = &t->input.profile;
	struct sample_context context = sample->context;
	bool is_wait = profile->events.items[context.event].kind == PROFILE_OFF_CPU;
	uint64_t count = is_wait ? wait_count(&profile->tables, sample) : 1;
	struct sample own = *sample;

	own.period = is_wait ? wait_length_ns(&profile->tables, sample) : sample->period;
	context.length_class = 0; /* `timings` has the exact durations */
	aggregate_add(&t->aggregate, &context, (struct weight){ count, sample->period });
	vec_push(&t->timings,
		 (struct timing){ own.period, count, table_add(&t->aggregate.contexts, &context) });
	if (t->settings->slowest)
		slowest_offer(vec_at(&t->slowest, context.event), t->settings->slowest, &own,
			      breakdown_task(&t->breakdown, sample));
	return NULL;
}

static void print_event(struct tally_command *t, uint32_t event)
{
	const struct tally_settings *settings = t->settings;
	slow_spans *slowest = vec_at(&t->slowest, event);
	SCOPED(tally_release) struct tally tally;

	tally_init(&tally,
		   (struct section_request){ .view = &settings->view,
					     .profile = &t->input.profile,
					     .symbolizer = &t->input.symbolizer,
					     .aggregate = &t->aggregate,
					     .event = event,
					     .seen = selection_seen(&t->input.selection, event),
					     .for_people = t->format == FORMAT_TEXT },
		   &t->timings);
	slowest_finish(slowest, settings->slowest);

	bool has_histogram = settings->histogram || tally.is_of_waits;
	struct breakdown *breakdown = tally.is_of_waits ? NULL : &t->breakdown;

	if (t->format == FORMAT_JSON) {
		json_open(&t->json, '{');
		json_tally(&t->json, &tally, has_histogram, stdout);
		if (settings->slowest)
			json_slowest(json_key(&t->json, "slowest"), slowest, &t->input.symbolizer,
				     breakdown);
		json_close(&t->json, '}');
	} else if (t->format == FORMAT_CSV) {
		print_tally_csv(stdout, &tally, !t->printed);
	} else {
		fputs(t->printed ? "\n" : "", stdout);
		print_tally(stdout, &tally, terminal_width(STDOUT_FILENO), has_histogram);
		print_slowest(stdout, slowest, &t->input.profile, &t->input.symbolizer, breakdown);
	}
	t->printed++;
	(tally.is_of_waits ? caveats_of_event : caveats_of_spans)(
		&t->caveats, tally.section.event, &tally.section.slice, tally.section.seen);
}

static void print_events(struct tally_command *t, const id_vec *events)
{
	const struct profile *profile = &t->input.profile;

	if (t->format == FORMAT_TEXT)
		print_run_header(stdout, profile, terminal_width(STDOUT_FILENO));
	if (t->format == FORMAT_JSON) {
		json_open(&t->json, '{');
		json_uint(json_key(&t->json, "version"), 1);
		json_open(json_key(&t->json, "events"), '[');
	}
	vec_for(event, events)
		print_event(t, *event);
	caveats_of_profile(&t->caveats, profile);
	if (t->format == FORMAT_TEXT)
		print_problems(stdout, &t->problems, &t->input.symbolizer);
	if (t->format == FORMAT_JSON) {
		json_close(&t->json, ']');
		json_problems(&t->json, &t->problems, profile, &t->input.symbolizer);
		json_end_with_warnings(&t->json, &t->caveats, stdout);
	}
	warn_of_each(&t->caveats);
}

static struct error *check_settings(const struct tally_settings *settings,
				    enum output_format format)
{
	if (format == FORMAT_CSV && (settings->histogram || settings->slowest))
		return error_new(
			ERROR_USAGE,
			"CSV cannot hold the output of --histogram or --slowest; use --format json");
	if (view_trees(&settings->view))
		return error_new(
			ERROR_USAGE,
			"a tally has no trees; record with --span 'EVENT/call-graph=dwarf/', and use prof report --callers");
	return NULL;
}

static struct error *tally(struct tally_settings *settings)
{
	SCOPED(tally_command_release)
	struct tally_command t = { .sink = { take_sample },
				   .counter = { count_sample },
				   .settings = settings };
	SCOPED(drop_vec) id_vec events = { 0 };

	TRY(output_format_parse(settings->format, FORMAT_CSV, &t.format));
	TRY(check_settings(settings, t.format));
	aggregate_init(&t.aggregate, true);
	t.joiner = (struct wait_joiner){ .tables = &t.input.profile.tables, .next = &t.counter };
	breakdown_init(&t.breakdown, &t.input.selection);
	t.input.tap = settings->slowest ? &t.breakdown.sink : NULL;
	TRY(input_read(&t.input, &settings->input, &settings->view, &t.sink));
	TRY(wait_joiner_finish(&t.joiner));
	vec_for(event, &t.input.profile.events)
		if (is_tallied(&t, event) &&
		    selection_rules_want_event(&settings->view.rules, event))
			vec_push(&events, event - t.input.profile.events.items);
	if (!events.count)
		return error_new(
			ERROR_FAILED,
			"there are no spans to tally; record some with --span func:NAME, or --span EVENT --until EVENT, or record waits with --off-cpu");
	print_events(&t, &events);
	return NULL;
}

struct error *cmd_tally(int argc, char **argv, int *status UNUSED)
{
	struct tally_settings settings = { .input.any_order = true };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.input },
		{ "View", view_options, &settings.view },
		{ "Output", tally_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [FILE...]\n\nShows counts and latencies of the calls and other spans that were recorded with --span,\nor else of the waits of --off-cpu.",
		.groups = groups,
		.overrides = tally_overrides,
		.max_operands = MAX_INPUTS
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = input_settings_take_operand(&settings.input, &line) ?: tally(&settings);
	view_settings_release(&settings.view);
	return err;
}
