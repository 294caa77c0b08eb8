#include "cmd/print/locks.h"
#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/print/print.h"
#include "cmd/view/input.h"
#include "lib/query/caveats.h"

struct locks_settings {
	struct input_settings input;
	struct view_settings view;
	const char *format;
};

struct locks_command {
	struct sample_sink sink;
	struct input input;
	struct aggregate aggregate;
	struct map wait_ends; /* of each task's last wait for a lock */
	struct slice slices[LOCK_ROLES];
	struct lock_table table;
	string_vec caveats;
};

static const struct option_def locks_options[] = {
	{ 0, "format", "FORMAT", "output format: text (default), json or csv",
	  OPTION_SETS(struct locks_settings, format), .choices = "text json csv" },
	{ 0 },
};

static const struct option_override locks_overrides[] = {
	{ "sort",
	  "say who waited for whom by these keys, comm or label:NAME (default: every label)" },
	{ "where",
	  "keep only the waits that match, such as label:tenant=a, label:lock=cache_mu or duration>p99" },
	{ "percent-limit",
	  "hide locks with less than N percent of all waiting, and their stacks likewise; 0 shows all" },
	{ "only-event", NULL },
	{ "time-quantum", NULL },
	{ "wall-clock", NULL },
	{ "callers", NULL },
	{ "callees", NULL },
	{ "children", NULL },
	{ "no-children", NULL },
	{ 0 },
};

static void locks_command_release(struct locks_command *l)
{
	lock_table_release(&l->table);
	for (enum lock_role role = 0; role < LOCK_ROLES; role++)
		slice_release(&l->slices[role]);
	map_release(&l->wait_ends);
	string_vec_release(&l->caveats);
	aggregate_release(&l->aggregate);
	input_release(&l->input);
}

/* One wait may be several samples, of which only the first counts. */
static struct error *take_sample(struct sample_sink *sink, const struct sample *sample)
{
	struct locks_command *l = CONTAINER_OF(sink, struct locks_command, sink);
	const struct profile *profile = &l->input.profile;
	struct weight weight = { 1, sample->period };

	if (!tables_find_value(&profile->tables, sample->context.labels, LOCK_ADDRESS_LABEL))
		return NULL;
	if (profile->events.items[sample->context.event].kind == PROFILE_OFF_CPU) {
		uint64_t task = sample_task(&profile->tables, sample);
		uint64_t start_ns = sample->time_ns - wait_length_ns(&profile->tables, sample);

		weight.samples = map_get(&l->wait_ends, task) == start_ns + 1
					 ? 0
					 : wait_count(&profile->tables, sample);
		map_put(&l->wait_ends, task, MAX(sample->time_ns + 1, 1));
	}
	aggregate_add(&l->aggregate, &sample->context, weight);
	return NULL;
}

static struct error *check_view(const struct view_settings *view)
{
	if (view_trees(view) || view->rules.event || view->rules.wall_clock)
		return error_new(
			ERROR_USAGE,
			"locks has neither trees nor a choice of events; for a tree of holders, use 'prof report --only-event lock-holder --callers'");
	vec_for(key, &view->keys)
		if (key->kind != KEY_LABEL && key->kind != KEY_COMM)
			return error_new(
				ERROR_USAGE,
				"waiters and holders cannot be paired by %s; use comm or label:NAME",
				key->name);
	vec_for(condition, &view->rules.conditions)
		if (key_is_of_frame(&condition->key))
			return error_new(
				ERROR_USAGE,
				"'%s' would test the stacks of waiters and holders alike; choose waiters by a label, thread or duration",
				condition->text);
	return NULL;
}

static struct error *check_recording(const struct profile *profile)
{
	if (!profile_find_event(profile, PROFILE_OFF_CPU))
		return error_new(
			ERROR_FAILED,
			"the recording has no waits; make one with 'prof record --off-cpu', or for Go with --goroutines");
	if (!profile_find_event(profile, PROFILE_LOCK_HOLDER))
		return error_new(
			ERROR_FAILED,
			"the recording does not say what its threads waited for, which takes root, or CAP_BPF and CAP_PERFMON; record again with 'sudo prof record --off-cpu'");
	return NULL;
}

static void print_json(struct locks_command *l, const struct view_settings *view)
{
	SCOPED(sample_printer_release) struct sample_printer printer;

	sample_printer_init(&printer, &l->input.profile, &l->input.symbolizer, false);
	json_open(&printer.json, '{');
	json_uint(json_key(&printer.json, "version"), 1);
	json_key(&printer.json, "locks");
	json_locks(&printer, &l->table, view);
	json_end_with_warnings(&printer.json, &l->caveats, stdout);
}

static struct error *locks(struct locks_settings *settings)
{
	SCOPED(locks_command_release) struct locks_command l = { .sink = { take_sample } };
	const struct profile *profile = &l.input.profile;
	struct view_settings *view = &settings->view;
	enum output_format format;

	TRY(output_format_parse(settings->format, FORMAT_CSV, &format));
	TRY(check_view(view));
	view->rules.also_passes = LOCK_EVENT_KINDS;
	aggregate_init(&l.aggregate, false);
	TRY(input_read(&l.input, &settings->input, view, &l.sink));
	TRY(check_recording(profile));
	TRY(input_check_frames(&l.input, &l.aggregate, false));
	for (enum lock_role role = 0; role < LOCK_ROLES; role++) {
		const struct profile_event *event =
			profile_find_event(profile, lock_role_events[role]);

		if (event)
			slice_init(&l.slices[role], &l.aggregate, event - profile->events.items,
				   NULL, NULL);
	}
	lock_table_init(&l.table, &l.input.symbolizer, l.slices, &view->keys);

	const struct profile_event *waits = profile_find_event(profile, PROFILE_OFF_CPU);

	caveats_of_event(&l.caveats, waits, &l.slices[LOCK_WAITERS],
			 selection_seen(&l.input.selection, waits - profile->events.items));
	caveats_of_profile(&l.caveats, profile);
	if (format == FORMAT_JSON) {
		print_json(&l, view);
	} else if (format == FORMAT_CSV) {
		print_locks_csv(stdout, &l.table, view);
	} else {
		print_run_header(stdout, profile, terminal_width(STDOUT_FILENO));
		print_locks_text(stdout, &l.table, view, terminal_width(STDOUT_FILENO));
	}
	warn_of_each(&l.caveats);
	return NULL;
}

struct error *cmd_locks(int argc, char **argv, int *status UNUSED)
{
	struct locks_settings settings = { .input.any_order = true };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.input },
		{ "View", view_options, &settings.view },
		{ "Output", locks_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [FILE...]\n\nShows the contended locks of a recording made with --off-cpu: who waited, and who held them.",
		.groups = groups,
		.overrides = locks_overrides,
		.max_operands = MAX_INPUTS
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = input_settings_take_operand(&settings.input, &line) ?: locks(&settings);
	view_settings_release(&settings.view);
	return err;
}
