#include "cmd/commands.h"
#include "cmd/export/differential.h"
#include "cmd/message.h"
#include "cmd/print/changes.h"
#include "lib/base/units.h"
#include "lib/query/caveats.h"

#include <math.h>

enum {
	FORMAT_FLAMEGRAPH = FORMAT_CSV + 1
};

struct diff_settings {
	struct sides_settings sides;
	struct view_settings view;
	const char *format, *output, *measure;
	bool has_gate;
	uint64_t fail_status; /* 0 unless it was given */
	double gate;	      /* the threshold of --fail-above, in percent */
};

struct diff {
	struct diff_settings *settings;
	int format;
	bool by_share, by_call;
	struct sides sides;
	struct json json;
	struct differential flame;
	size_t failures;
	char *worst; /* a description of the first change that exceeded --fail-above */
};

static struct diff_settings *settings_of(void *settings)
{
	return settings;
}

static struct error *add_old(void *s, const char *value)
{
	return condition_list_add(&settings_of(s)->sides.conditions[SIDE_OLD], value);
}

static struct error *add_new(void *s, const char *value)
{
	return condition_list_add(&settings_of(s)->sides.conditions[SIDE_NEW], value);
}

/* parse_percent() does not fit here, because growth may exceed 100%. */
static struct error *set_gate(void *s, const char *value)
{
	char *end;
	double percent = strtod(value, &end);

	if (end == value || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0)
		return error_new(ERROR_USAGE, "'%s' is not a percentage; write --fail-above 5",
				 value);
	settings_of(s)->has_gate = true;
	settings_of(s)->gate = percent;
	return NULL;
}

static struct error *set_fail_status(void *s, const char *value)
{
	uint64_t *status = &settings_of(s)->fail_status;

	if (parse_uint(value, status) && *status && *status < 256)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a failing exit status; give 1 to 255", value);
}

static const struct option_def diff_options[] = {
	{ 0, "old", "CONDITION", "use the samples that match, as for --where, as the baseline",
	  OPTION_CALLS(add_old) },
	{ 0, "new", "CONDITION",
	  "compare the samples that match, as for --where, with the baseline",
	  OPTION_CALLS(add_new) },
	{ 0, "by", "MEASURE",
	  "compare absolute cost (default for two recordings), share of the total (default for two parts of one), or cost per call of a span (default for parts by duration)",
	  OPTION_SETS(struct diff_settings, measure), .choices = "cost share call" },
	{ 0, "fail-above", "PERCENT",
	  "exit with status 1 if a row or the total grew by more than PERCENT, and by more than sampling noise",
	  OPTION_CALLS(set_gate) },
	{ 0, "fail-status", "N",
	  "have --fail-above exit with status N, such as 3, to tell a regression from an error",
	  OPTION_CALLS(set_fail_status) },
	{ 0, "format", "FORMAT", "output format: text (default), json, csv or flamegraph",
	  OPTION_SETS(struct diff_settings, format), .choices = "text json csv flamegraph" },
	{ 0, "output", "PATH",
	  "write a differential flame graph to PATH, as HTML, or as SVG if PATH ends in .svg",
	  OPTION_SETS(struct diff_settings, output) },
	{ 0 },
};

static const struct option_override diff_overrides[] = {
	{ "callers",
	  "with --format flamegraph, invert the graph to start from the sampled functions" },
	{ "callees", "with --format flamegraph, start from the outermost callers (default)" },
	{ "children", "compare total cost, which includes callees" },
	{ "no-children", "compare self cost, which excludes callees (default for tables)" },
	{ "percent-limit", "hide rows that have less than N percent on both sides; 0 shows all" },
	{ 0 },
};

static void diff_release(struct diff *d)
{
	free(d->worst);
	json_release(&d->json);
	differential_release(&d->flame);
	sides_release(&d->sides);
}

static void changes_init(struct changes *c, struct diff *d, const struct event_pair *pair)
{
	struct comparison_request request = { .by_total = d->settings->view.by_total,
					      .by_share = d->by_share };

	*c = (struct changes){ .sides = &d->sides,
			       .view = &d->settings->view,
			       .by_share = d->by_share,
			       .by_call = d->by_call };
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct side_samples *samples = &d->sides.of[side];
		struct section *section = &c->sections[side];

		section_init(section, &(struct section_request){
					      .view = c->view,
					      .profile = &samples->input->profile,
					      .symbolizer = &samples->input->symbolizer,
					      .aggregate = &samples->aggregate,
					      .event = pair->of[side],
					      .seen = selection_seen(&samples->input->selection,
								     pair->of[side]),
				      });
		request.sides[side] =
			(struct comparison_side){ &section->grouping, &section->slice,
						  samples->squares.items, &samples->runs,
						  d->by_call ? samples->calls : 0 };
	}
	comparison_init(&c->comparison, &request);
}

static void changes_release(struct changes *c)
{
	comparison_release(&c->comparison);
	section_release(&c->sections[SIDE_OLD]);
	section_release(&c->sections[SIDE_NEW]);
}

static void add_caveats(struct diff *d, const struct changes *c, enum side side)
{
	SCOPED(string_vec_release) string_vec caveats = { 0 };

	section_caveats(&c->sections[side], &caveats);
	if (d->sides.are_by_duration && c->view->rules.wall_clock &&
	    c->sections[side].slice.weight.period < d->sides.of[side].call_ns / 2)
		vec_push(
			&caveats,
			xasprintf(
				"samples cover only %s of these calls' %s, because a sample lengthens the call that it interrupts; a wider range, such as duration<p90, has more",
				format_share(c->sections[side].slice.weight.period,
					     d->sides.of[side].call_ns)
					.text,
				format_duration(d->sides.of[side].call_ns).text));
	sides_add_caveats(&d->sides, d->sides.of[side].title, &caveats);
}

/* A command that failed early looks like a great improvement. */
static void warn_of_failed_commands(struct sides *sides)
{
	for (enum side side = 0; side < (sides->are_recordings ? SIDE_COUNT : 1); side++) {
		int status = sides->of[side].input->profile.exit_status;

		if (status == NO_EXIT_STATUS || !status)
			continue;

		SCOPED(drop_memory) char *text = exit_status_text(status);
		SCOPED(string_vec_release) string_vec caveats = { 0 };

		vec_push(&caveats,
			 xasprintf("the command %s, so it may not have done all its work", text));
		sides_add_caveats(sides, sides->are_recordings ? sides->of[side].title : NULL,
				  &caveats);
	}
}

static void check_gate(struct diff *d, const struct changes *c, const struct change *change)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (!d->settings->has_gate || change->verdict != VERDICT_UP ||
	    change->growth <= d->settings->gate || d->failures++)
		return;
	buffer_printf(&text, "the %s of ", c->by_share ? "share" : "cost");
	for (size_t key = 0; change->id && key < c->view->keys.count; key++) {
		format_change_cell(&text, c, change, key);
		buffer_add_byte(&text, ' ');
	}
	buffer_printf(&text, "%s %s ", change->id ? "in" : "all",
		      c->sections[SIDE_NEW].event->name);
	if (isfinite(change->growth))
		buffer_printf(&text, "grew by %.1f%%", change->growth);
	else
		buffer_add_text(&text, "is new");
	d->worst = xstrdup(buffer_text(&text));
}

static void compare_event(struct diff *d, const struct event_pair *pair)
{
	SCOPED(changes_release) struct changes c;
	bool is_first = pair == d->sides.events.items;

	changes_init(&c, d, pair);
	if (d->format == FORMAT_JSON) {
		json_changes(&d->json, &c, stdout);
	} else if (d->format == FORMAT_CSV) {
		print_changes_csv(stdout, &c, is_first);
	} else if (d->format == FORMAT_TEXT) {
		fputs(is_first ? "" : "\n", stdout);
		print_changes_text(stdout, &c, terminal_width(STDOUT_FILENO));
	}
	vec_for(change, &c.comparison.changes)
		if (change_is_shown(&c, change))
			check_gate(d, &c, change);
	if (!d->by_share)
		check_gate(d, &c, &c.comparison.whole);
	add_caveats(d, &c, SIDE_OLD);
	add_caveats(d, &c, SIDE_NEW);
}

static void begin_json(struct diff *d)
{
	struct json *json = &d->json;

	json_open(json, '{');
	json_uint(json_key(json, "version"), 1);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		json_string(json_key(json, side_name(side)), d->sides.of[side].title);
	json_string(json_key(json, "by"), d->by_share ? "share" : d->by_call ? "call" : "cost");
	json_string(json_key(json, "of"), d->settings->view.by_total ? "total" : "self");
	json_open(json_key(json, "events"), '[');
}

static void end_json(struct diff *d)
{
	json_close(&d->json, ']');
	if (d->settings->has_gate)
		json_bool(json_key(&d->json, "failed"), d->failures);
	json_end_with_warnings(&d->json, &d->sides.caveats, stdout);
}

static struct error *choose_format(struct diff *d)
{
	static const char *const formats[] = { "text", "json", "csv", "flamegraph", NULL };
	struct diff_settings *settings = d->settings;
	const char *output = settings->output ?: "";
	bool names_flame = export_format_guess(output) == &flamegraph_format;

	TRY(option_choose("format",
			  settings->format
				  ?: names_flame ? "flamegraph"
						 : "text",
			  formats, &d->format));
	if (d->format == FORMAT_FLAMEGRAPH)
		return differential_open(&d->flame, &d->sides, &settings->sides, &settings->view,
					 *output ? output : "-");
	if (*output)
		return error_new(
			ERROR_USAGE,
			"--output is for a flame graph; end its name in .html or .svg, or redirect standard output");
	if (view_trees(&settings->view))
		return error_new(
			ERROR_USAGE,
			"a table of changes has no trees of callers or callees; use --format flamegraph, or --children");
	return NULL;
}

/* Slow calls differ in the path that they take, which an inlined helper on every path would hide.
 */
static struct error *choose_default_keys(struct diff_settings *settings)
{
	bool is_by_duration = sides_are_by_duration(&settings->sides);

	settings->view.no_inlines |= is_by_duration;
	return key_list_parse(&settings->view.keys,
			      is_by_duration && settings->view.rules.wall_clock
				      ? "label:" WAIT_LABEL ",sym"
				      : "sym");
}

static struct error *choose_measure(struct diff *d, int given)
{
	enum {
		BY_COST,
		BY_SHARE,
		BY_CALL
	};
	bool has_calls = d->sides.of[SIDE_OLD].calls && d->sides.of[SIDE_NEW].calls;
	int measure = d->settings->measure		      ? given
		      : d->sides.are_by_duration && has_calls ? BY_CALL
		      : d->sides.are_recordings		      ? BY_COST
							      : BY_SHARE;

	d->by_share = measure == BY_SHARE;
	d->by_call = measure == BY_CALL;
	if (d->by_call && !has_calls)
		return error_new(
			ERROR_FAILED,
			"--by call needs spans on both sides; record with --span, and filter only by labels, threads or duration");
	return NULL;
}

static struct error *diff(struct diff_settings *settings, int *status)
{
	static const char *const measures[] = { "cost", "share", "call", NULL };
	SCOPED(diff_release) struct diff d = { .settings = settings };
	int measure = 0;

	TRY(option_choose("measure", settings->measure ?: "cost", measures, &measure));
	if (!settings->view.keys.count)
		TRY(choose_default_keys(settings));
	if (settings->fail_status && !settings->has_gate)
		return error_new(ERROR_USAGE, "--fail-status applies to --fail-above; add that");
	TRY(view_refuse_tree_function(&settings->view));
	TRY(choose_format(&d));
	settings->view.rules.wants_all_fields = settings->sides.conditions[SIDE_OLD].count ||
						settings->sides.conditions[SIDE_NEW].count;
	TRY(sides_read(&d.sides, &settings->sides, &settings->view));
	TRY(choose_measure(&d, measure));
	warn_of_failed_commands(&d.sides);
	if (d.format == FORMAT_JSON)
		begin_json(&d);
	vec_for(pair, &d.sides.events)
		compare_event(&d, pair);
	if (d.format == FORMAT_JSON)
		end_json(&d);
	if (d.format == FORMAT_FLAMEGRAPH)
		TRY(differential_write(&d.flame, &d.sides, d.by_share || d.by_call));
	fflush(stdout);
	warn_of_each(&d.sides.caveats);
	if (d.failures)
		message("%zu change%s above --fail-above %g: %s", d.failures,
			d.failures > 1 ? "s are" : " is", settings->gate, d.worst);
	*status = d.failures ? (int)(settings->fail_status ?: 1) : 0;
	return NULL;
}

/* As in perf diff, OLD and NEW default to the last two recordings: prof.data.old and prof.data. */
static struct error *take_operands(struct sides_settings *sides, const struct command_line *line)
{
	bool has_conditions =
		sides->conditions[SIDE_OLD].count || sides->conditions[SIDE_NEW].count;

	if (has_conditions && (sides->input.path_count || line->operand_count != 2))
		return input_settings_take_operand(&sides->input, line);
	if (sides->input.path_count || line->operand_count > 2)
		return error_new(
			ERROR_USAGE,
			"it is not clear which recordings are old; name OLD and NEW without -i, or add conditions such as --old file~before --new file~after");
	sides->paths[SIDE_OLD] = line->operand_count ? line->operands[0] : "prof.data.old";
	sides->paths[SIDE_NEW] = line->operand_count > 1 ? line->operands[1] : "prof.data";
	if (!strcmp(sides->paths[SIDE_OLD], "-") && !strcmp(sides->paths[SIDE_NEW], "-"))
		return error_new(
			ERROR_USAGE,
			"only one recording can come from standard input; name a file for the other");
	return NULL;
}

struct error *cmd_diff(int argc, char **argv, int *status)
{
	struct diff_settings settings = { .sides.input.any_order = true };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.sides.input },
		{ "View", view_options, &settings.view },
		{ "Comparison", diff_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [OLD [NEW]]\n\nShows what changed beyond sampling noise, between two recordings or two parts of one.",
		.groups = groups,
		.overrides = diff_overrides,
		.max_operands = MAX_INPUTS
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = take_operands(&settings.sides, &line) ?: diff(&settings, status);
	condition_list_release(&settings.sides.conditions[SIDE_OLD]);
	condition_list_release(&settings.sides.conditions[SIDE_NEW]);
	view_settings_release(&settings.view);
	return err;
}
