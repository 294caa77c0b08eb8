#include "cmd/commands.h"
#include "cmd/export/destination.h"
#include "cmd/message.h"
#include "lib/base/units.h"
#include "lib/export/flame/flame.h"
#include "lib/export/formats.h"
#include "lib/query/caveats.h"

struct export_settings {
	struct input_settings input;
	struct view_settings view;
	const char *format;
	const char *output;
	struct otlp_options otlp;
};

#define FORMAT_NAMES "flamegraph, folded, pprof, speedscope, firefox, perfetto, ctf, otlp or prof"

static struct error *set_otlp_detail(void *settings, const char *value)
{
	return otlp_options_set_detail(&((struct export_settings *)settings)->otlp, value);
}

static struct error *set_otlp_max_series(void *settings, const char *value)
{
	return otlp_options_set_max_series(&((struct export_settings *)settings)->otlp, value);
}

static const struct option_def export_options[] = {
	{ 0, "format", "FORMAT", "output format: " FORMAT_NAMES,
	  OPTION_SETS(struct export_settings, format), .choices = FORMAT_NAMES },
	{ 'o', "output", "PATH",
	  "write to PATH (default: standard output); an extension such as .html also chooses the format",
	  OPTION_SETS(struct export_settings, output) },
	{ 0, "otlp-detail", "LEVEL",
	  "detail of OTLP output: full (default), or compact to stay within Pyroscope's limits",
	  OPTION_CALLS(set_otlp_detail), .choices = "compact full" },
	{ 0, "otlp-max-series", "N",
	  "limit compact OTLP output to N distinct sets of attributes (default: 1000)",
	  OPTION_CALLS(set_otlp_max_series) },
	{ 0 },
};

/* The options that arrange the rows of a report shape the stacks of an export. */
static const struct option_override export_overrides[] = {
	{ "sort",
	  "start each stack with a frame for the value of these keys, such as comm or label:NAME; the keys dso and srcline rename all frames instead" },
	{ "callers", "invert the stacks, so that they start from the sampled function" },
	{ "callees", "start the stacks from the outermost caller (default)" },
	{ "full-names", NULL },
	{ "children", "keep whole stacks (default)" },
	{ "no-children", "keep only the innermost frame of each stack" },
	{ "percent-limit",
	  "merge branches with less than N percent of the cost into their parent" },
	{ 0 },
};

static struct error *choose_format(const struct export_settings *settings,
				   const struct export_format **out)
{
	if (settings->format)
		return export_format_find(settings->format, out);
	*out = export_format_guess(settings->output);
	if (*out)
		return NULL;
	if (!strcmp(settings->output, "-"))
		return error_new(
			ERROR_USAGE,
			"no format is named; try '-o flame.html', or add --format with " FORMAT_NAMES);
	return error_new(ERROR_USAGE,
			 "the name '%s' does not tell the format; add --format with " FORMAT_NAMES,
			 settings->output);
}

static void add_caveats(struct export_job *e, struct input *in, const struct view_settings *view,
			uint32_t index)
{
	struct profile_event event = view_event(view, e->profile, index);
	SCOPED(slice_release) struct slice slice;

	slice_init(&slice, &e->aggregate, index, NULL, NULL);
	frame_filter_apply_to_slice(&in->selection.frames, &slice);
	caveats_of_event(&e->caveats, &event, &slice, selection_seen(&in->selection, index));
	if (e->format != &recording_format)
		caveats_of_names(&e->caveats, &event, e->symbolizer, &slice);
}

/*
 * The job starts with the events that have samples. If none has, this adds the first selected
 * event, so that the output is still valid. For a format that holds one event, it keeps the first.
 */
static void choose_events(struct export_job *e, const struct selection_rules *rules)
{
	if (!e->events.count)
		vec_push(
			&e->caveats,
			xstrdup("there are no samples to export; 'prof report' shows what the recording has"));
	for (uint32_t event = 0; !e->events.count; event++)
		if (selection_rules_want_event(rules, export_event(e, event)))
			vec_push(&e->events, event);
	if (e->format->one_event && e->events.count > 1) {
		vec_push(
			&e->caveats,
			xasprintf(
				"this format holds one event, so it has only '%s'; choose another, such as '%s', with --only-event",
				export_event(e, e->events.items[0])->name,
				export_event(e, e->events.items[1])->name));
		e->events.count = 1;
	}
}

/*
 * A perf.data file has no wall-clock reference unless it was recorded with -k. The file's
 * modification time is then the best estimate of when the recording ended.
 */
static void estimate_date(struct export_job *e, struct input *in)
{
	/* Some archives reset the times of their files, and a pipe has none. */
	const uint64_t year_2000_ns = 946684800 * NS_PER_S;
	uint64_t now_ns = clock_wall_ns(), written_ns = in->origin.written_ns;
	bool has_file_time = written_ns > year_2000_ns && written_ns <= now_ns;
	uint64_t end_ns = has_file_time ? written_ns : now_ns;

	in->profile.start_wall_ns = end_ns - MIN(end_ns, export_duration_ns(e));
	vec_push(
		&e->caveats,
		xasprintf(
			"the recording has no wall clock, so it is dated as if it ended %s; for exact dates, use 'perf record -k mono'",
			has_file_time ? "when its file was last written" : "now"));
}

/* Wake-ups and frees have other threads' labels, but the samples that --where keeps need them. */
static struct error *choose_recorded_samples(struct view_settings *view)
{
	if (view->rules.wall_clock || view->rules.frames || view->keys.count || view->trees ||
	    view->self_only || view->has_limit)
		return error_new(
			ERROR_USAGE,
			"a recording keeps samples as they are; choose them with --time, --where and --only-event, and give other options to its report");
	view->rules.also_passes = view->rules.skips_conditions =
		1U << PROFILE_WAKEUP | 1U << PROFILE_HEAP_FREE;
	return NULL;
}

static struct error *export_recording(struct export_settings *settings)
{
	struct view_settings *view = &settings->view;
	SCOPED(input_release) struct input input = { 0 };
	SCOPED(export_release)
	struct export_job e = {
		.view = { .keys = &view->keys,
			  .inverted = view->trees == TREES_CALLERS,
			  .leaves_only = view->self_only && !view->trees,
			  .limit = view->limit },
		.otlp = settings->otlp,
		.profile = &input.profile,
		.rules = &view->rules,
		.symbolizer = &input.symbolizer,
		.path = settings->output,
		.version = PROF_VERSION,
	};
	SCOPED(destination_release) struct destination destination = { 0 };

	TRY(view_refuse_tree_function(view));
	if (view->trees == (TREES_CALLERS | TREES_CALLEES))
		return error_new(
			ERROR_USAGE,
			"an export cannot have both inverted and normal stacks; choose --callers or --callees");
	TRY(choose_format(settings, &e.format));
	if (e.format != &otlp_format && otlp_options_are_given(&e.otlp))
		return error_new(
			ERROR_USAGE,
			"--otlp-detail and --otlp-max-series do not apply to %s; leave them out",
			e.format->name);
	if (e.format == &recording_format)
		TRY(choose_recorded_samples(view));
	TRY(otlp_options_settle(&e.otlp, OTLP_DETAIL_FULL));
	TRY(destination_open(&destination, &e, &settings->input));
	/*
	 * Other tools get the whole stack, though --where sees the one that a report shows. A flame
	 * graph is for people, and its page can switch.
	 */
	view->rules.keeps_all_frames = e.format == &flamegraph_format || !view->rules.frames;
	view->rules.frames = view->rules.frames ?: SHOW_MIXED;
	e.view.frames = e.format == &flamegraph_format ? view->rules.frames : SHOW_DEFAULT;
	settings->input.any_order = !e.format->timed;
	export_init(&e);
	TRY(input_read(&input, &settings->input, view, &e.sink));
	TRY(input_check_frames(&input, &e.aggregate, false));
	export_settle(&e);
	choose_events(&e, &view->rules);
	vec_for(event, &e.events)
		add_caveats(&e, &input, view, *event);
	caveats_of_profile(&e.caveats, e.profile);
	if (e.format->needs_date && !input.profile.start_wall_ns)
		estimate_date(&e, &input);
	TRY(destination_write(&destination, &e));
	warn_of_each(&e.caveats);
	return NULL;
}

struct error *cmd_export(int argc, char **argv, int *status UNUSED)
{
	struct export_settings settings = { .output = "-" };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.input },
		{ "View", view_options, &settings.view },
		{ "Output", export_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [FILE...]\n\nWrites a flame graph, or a profile for another tool.",
		.groups = groups,
		.overrides = export_overrides,
		.max_operands = MAX_INPUTS
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = input_settings_take_operand(&settings.input, &line)
			      ?: export_recording(&settings);
	view_settings_release(&settings.view);
	return err;
}
