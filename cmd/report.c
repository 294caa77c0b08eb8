#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/print/print.h"
#include "cmd/print/summary.h"
#include "cmd/print/waits.h"
#include "cmd/tui/answer.h"
#include "cmd/tui/screen.h"
#include "cmd/view/input.h"
#include "lib/base/units.h"
#include "lib/query/caveats.h"

struct report_settings {
	struct input_settings input;
	struct view_settings view;
	const char *format;
	bool stdio, tui, stats;
};

struct report {
	struct report_settings *settings;
	enum output_format format;
	struct input input;
	struct aggregate aggregate;
	struct timeline timeline;
	struct json json;
	struct report_stats stats;
	string_vec caveats;
	size_t sections;
};

/* Parses perf's -g syntax. Its "caller" order starts from the callers, so it shows callee trees. */
static struct error *set_call_graph(void *settings, const char *value)
{
	static const char *const words[] = { "caller", "callee",   "none",    "graph", "fractal",
					     "flat",   "function", "percent", NULL };
	struct view_settings *view = &((struct report_settings *)settings)->view;
	SCOPED(string_vec_release) string_vec parts = { 0 };
	int word;

	view->any_tree = true;
	string_vec_split(&parts, value ?: "", ",");
	vec_for(part, &parts) {
		double number;

		if (parse_percent(*part, &number)) {
			view->tree_limit = view->has_tree_limit ? view->tree_limit : number;
			view->has_tree_limit = true;
			continue;
		}
		TRY(option_choose("part of -g", *part, words, &word));
		view->trees |= word == 0 ? TREES_CALLEES : word == 1 ? TREES_CALLERS : TREES_NONE;
		view->any_tree &= word != 2;
	}
	return NULL;
}

static struct error *set_inverted(void *settings, const char *value UNUSED)
{
	((struct report_settings *)settings)->view.trees |= TREES_CALLEES;
	return NULL;
}

static struct error *set_percentage(void *settings, const char *value)
{
	int choice;

	TRY(option_choose("percentage", value,
			  (const char *const[]){ "relative", "absolute", NULL }, &choice));
	((struct report_settings *)settings)->view.has_absolute_shares = choice;
	return NULL;
}

static const struct option_def report_options[] = {
	{ 'g', "call-graph", "[FORM]",
	  "show call trees; FORM is in perf's syntax, such as graph,0.5,caller",
	  OPTION_CALLS(set_call_graph) },
	{ 'G', "inverted", NULL, "show call trees from the callers down, as --callees does",
	  OPTION_CALLS(set_inverted) },
	{ 0, "percentage", "WHICH",
	  "show shares of the samples that the filters keep (relative, the default) or of all (absolute)",
	  OPTION_CALLS(set_percentage), .choices = "relative absolute" },
	{ 0, "format", "FORMAT", "output format: text (default), json or csv",
	  OPTION_SETS(struct report_settings, format), .choices = "text json csv" },
	{ 0, "stdio", NULL, "print plain text, instead of opening the interactive browser",
	  OPTION_SETS(struct report_settings, stdio) },
	{ 0, "tui", NULL, "open the interactive browser (default on a terminal)",
	  OPTION_SETS(struct report_settings, tui) },
	{ 0, "stats", NULL,
	  "also print why stack unwinding stopped, and the hit counts of prof's ELF and unwind-rule caches",
	  OPTION_SETS(struct report_settings, stats) },
	{ 0 },
};

static void report_release(struct report *r)
{
	string_vec_release(&r->caveats);
	json_release(&r->json);
	timeline_release(&r->timeline);
	aggregate_release(&r->aggregate);
	input_release(&r->input);
}

static void print_section(struct report *r, const struct section *section,
			  const struct section_request *request)
{
	if (r->format == FORMAT_JSON) {
		json_section(&r->json, section, stdout);
	} else if (r->format == FORMAT_CSV) {
		if (!r->sections)
			print_csv_header(stdout, section);
		print_csv_rows(stdout, section);
	} else {
		if (r->sections)
			putchar('\n');
		if (!r->settings->input.is_quiet || r->input.profile.events.count > 1)
			print_section_header(stdout, section);
		print_section_or_waits(stdout, section, request, terminal_width(STDOUT_FILENO));
	}
	r->sections++;
}

static void report_event(struct report *r, uint32_t event)
{
	SCOPED(section_release) struct section section;
	const struct section_request request = {
		.view = &r->settings->view,
		.profile = &r->input.profile,
		.symbolizer = &r->input.symbolizer,
		.aggregate = &r->aggregate,
		.event = event,
		.seen = selection_seen(&r->input.selection, event),
		.seen_period = selection_seen_period(&r->input.selection, event),
		.for_people = r->format == FORMAT_TEXT,
	};

	section_init(&section, &request);
	print_section(r, &section, &request);
	section_caveats(&section, &r->caveats);
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		r->stats.by_stack_end[end] += section.slice.by_stack_end[end];
}

/* In text, many events start with a summary, and those that never occurred are left out. */
static void report_events(struct report *r)
{
	SCOPED(drop_vec) event_counts counts = { 0 };

	event_counts_init(&counts, &r->input.selection, &r->aggregate);

	bool is_summarised = r->format == FORMAT_TEXT && counts.count > MOST_EVENTS_WITHOUT_SUMMARY;

	if (is_summarised)
		print_event_summary(stdout, &r->input.profile, &counts);
	vec_for(count, &counts)
		if (!is_summarised || count->weight.samples ||
		    r->input.profile.events.items[count->event].lost)
			report_event(r, count->event);
}

static void begin(struct report *r)
{
	const struct profile *profile = &r->input.profile;

	if (r->format == FORMAT_TEXT && !r->settings->input.is_quiet)
		print_run_header(stdout, profile, terminal_width(STDOUT_FILENO));
	if (r->format != FORMAT_JSON)
		return;
	json_open(&r->json, '{');
	json_uint(json_key(&r->json, "version"), 1);
	json_string(json_key(&r->json, "target"), profile->target);
	json_string(json_key(&r->json, "start"),
		    profile->start_wall_ns ? format_date(profile->start_wall_ns, 6).text : NULL);
	json_uint(json_key(&r->json, "duration_ns"),
		  profile->end_ns - MIN(profile->start_ns, profile->end_ns));
	json_open(json_key(&r->json, "events"), '[');
}

static void end(struct report *r)
{
	struct json *json = &r->json;

	r->stats.recording = r->input.profile.recorder_stats;
	r->stats.reading = input_stats(&r->input);
	if (r->format != FORMAT_JSON) {
		if (r->settings->stats)
			print_stats(r->format == FORMAT_TEXT ? stdout : stderr, &r->stats);
		return;
	}
	json_close(json, ']');
	if (r->settings->stats)
		json_stats(json_key(json, "stats"), &r->stats);
	json_end_with_warnings(json, &r->caveats, stdout);
}

static struct error *choose_display(const struct report_settings *settings, bool *browses)
{
	bool wants_text = settings->stdio || settings->format || settings->stats ||
			  settings->view.tree_function || settings->view.has_absolute_shares;

	if (settings->tui && wants_text)
		return error_new(
			ERROR_USAGE,
			"--tui cannot go with --stdio, --format, --stats, --percentage absolute or the tree of one function; choose one");

	SCOPED(drop_error) struct error *no_screen = wants_text ? NULL : screen_check();

	*browses = !wants_text && !no_screen;
	return settings->tui ? MOVE(no_screen) : NULL;
}

static struct error *browse(struct report *r)
{
	const struct profile *profile = &r->input.profile;

	return browse_dataset(&(struct dataset){ profile, &r->settings->view, &r->input.symbolizer,
						 &r->input.selection, &r->aggregate,
						 profile->start_ns, profile->end_ns,
						 input_max_frames(&r->input), &r->timeline });
}

static struct error *choose_tree_function(struct report *r)
{
	struct view_settings *view = &r->settings->view;
	SCOPED(drop_memory) char *wanted = MOVE(view->tree_function);

	return wanted ? input_choose_function(&r->input, &r->aggregate, wanted,
					      &view->tree_function)
		      : NULL;
}

static struct error *report(struct report_settings *settings)
{
	bool browses = false;
	SCOPED(report_release) struct report r = { .settings = settings };
	const struct profile *profile = &r.input.profile;

	TRY(output_format_parse(settings->format, FORMAT_CSV, &r.format));
	if (r.format == FORMAT_CSV && view_trees(&settings->view))
		return error_new(
			ERROR_USAGE,
			"CSV cannot hold call trees; use --format json, or leave out --callers, --callees and -g");
	if (settings->view.tree_function && settings->view.keys.count &&
	    !key_list_has(&settings->view.keys, KEY_SYM))
		return error_new(ERROR_USAGE,
				 "the tree of one function needs its row; add sym to -s");
	TRY(choose_display(settings, &browses));
	aggregate_init(&r.aggregate, view_needs_cpu(&settings->view));
	settings->view.rules.keeps_all_frames = browses;
	settings->view.rules.also_passes = browses ? LOCK_EVENT_KINDS : 1U << PROFILE_HEAP_GROWTH;
	if (browses) {
		settings->view.rules.needs_durations = true;
		settings->view.rules.durations = DURATIONS_IN_CLASSES;
	}
	r.aggregate.merges_threads = !browses && !key_list_has_thread_key(&settings->view.keys);
	timeline_init(&r.timeline, &r.aggregate, profile);
	settings->input.any_order = !browses;
	TRY(input_read(&r.input, &settings->input, &settings->view,
		       browses ? &r.timeline.sink : &r.aggregate.sink));
	if (view_trees(&settings->view))
		TRY(input_check_frames(&r.input, &r.aggregate, true));
	TRY(choose_tree_function(&r));
	if (browses && profile->events.count)
		return browse(&r);
	begin(&r);
	report_events(&r);
	caveats_of_profile(&r.caveats, profile);
	end(&r);
	warn_of_each(&r.caveats);
	return NULL;
}

struct error *cmd_report(int argc, char **argv, int *status UNUSED)
{
	struct report_settings settings = { .input.any_order = true };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.input },
		{ "Kernel", vmlinux_options, &settings.input },
		{ "View", view_options, &settings.view },
		{ "Output", report_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage = "[OPTIONS] [FILE...]\n\nShows where a recording's time went.",
		.groups = groups,
		.max_operands = MAX_INPUTS
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = input_settings_take_operand(&settings.input, &line) ?: report(&settings);
	view_settings_release(&settings.view);
	return err;
}
