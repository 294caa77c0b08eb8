#include "lib/export/export.h"

#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/view/input.h"
#include "lib/base/output.h"
#include "lib/profile/caveats.h"

struct export_settings {
	struct input_settings input;
	struct view_settings view;
	const char *format;
	const char *output;
};

static const struct option_def export_options[] = {
	{ 0, "format", "FORMAT", "flamegraph, folded, pprof, speedscope, perfetto, ctf or otlp",
	  OPTION_SETS(struct export_settings, format) },
	{ 'o', "output", "PATH", "where to write (default: standard output); it may imply --format",
	  OPTION_SETS(struct export_settings, output) },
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
	return error_new(ERROR_USAGE, "no format is named; add --format with %s",
			 export_options[0].help);
}

static void add_caveats(struct export_job *e, struct input *in, const struct view_settings *view,
			uint32_t index)
{
	struct profile_event event = *export_event(e, index);
	SCOPED(slice_release) struct slice slice;

	if (view->rules.wall_clock && profile_clock_event(e->profile))
		event.lost += profile_clock_event(e->profile)->lost;
	slice_init(&slice, &e->aggregate, index, NULL, NULL);
	caveats_of_event(&e->caveats, &event, &slice, selection_seen(&in->selection, index));
	caveats_of_names(&e->caveats, e->naming, &slice);
}

/* Those with samples; if there is none, the first that was asked for. */
static void choose_events(struct export_job *e, const struct selection_rules *rules)
{
	for (uint32_t event = 0; event < e->profile->events.count; event++) {
		SCOPED(slice_release) struct slice slice;

		slice_init(&slice, &e->aggregate, event, NULL, NULL);
		if (slice.weight.samples)
			vec_push(&e->events, event);
	}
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

static struct error *write_file(struct export_job *e)
{
	SCOPED(output_release) struct output output = { 0 };

	/* Labels and arguments may be the target's secrets. */
	TRY(output_open(&output, e->path, 0600));

	SCOPED(drop_file) FILE *out = fdopen(output.fd, "w");

	if (!out)
		return error_from_errno(errno, "cannot write '%s'", e->path);
	output.fd = -1;
	TRY(e->format->write(e, out));
	if (fflush(out) || ferror(out) || fclose(MOVE(out)))
		return error_from_errno(errno, "cannot write '%s'", e->path);
	return output_publish(&output, false);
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
		.profile = &input.profile,
		.naming = &input.naming,
		.path = settings->output,
	};

	TRY(choose_format(settings, &e.format));
	export_init(&e);
	TRY(input_read(&input, &settings->input, view, &e.sink));
	export_sort(&e);
	choose_events(&e, &view->rules);
	vec_for(event, &e.events)
		add_caveats(&e, &input, view, *event);
	caveats_of_profile(&e.caveats, e.profile);
	TRY(write_file(&e));
	vec_for(caveat, &e.caveats)
		notify(&warning_notifier, "%s", *caveat);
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
		.usage = "[OPTIONS] [FILE]\n\nWrites a flame graph, or a profile for another tool.",
		.groups = groups,
		.most_operands = 1
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = input_settings_take_operand(&settings.input, &line)
			      ?: export_recording(&settings);
	view_settings_release(&settings.view);
	return err;
}
