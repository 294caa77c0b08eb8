#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/print/print.h"
#include "cmd/view/input.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/query/annotation.h"
#include "lib/query/caveats.h"
#include "lib/symbol/demangle.h"

enum {
	MODULE_KEY,
	FUNCTION_KEY
};

struct annotate_settings {
	struct input_settings input;
	struct view_settings view;
	const char *function; /* NULL for the hottest function */
	bool stdio;
};

struct annotate {
	struct annotate_settings *settings;
	struct input input;
	struct aggregate aggregate;
	string_vec caveats;
	size_t printed;
	struct suggestion near;
	const char
		*partial_match; /* the heaviest function whose name contains the requested name */
};

static const struct option_def annotate_options[] = {
	{ 0, "stdio", NULL, "accepted as in perf; the output is always plain text",
	  OPTION_SETS(struct annotate_settings, stdio) },
	{ 0 },
};

static const struct option_override annotate_overrides[] = {
	{ "children",
	  "without FUNCTION, choose the one with the most total cost, callees included" },
	{ "no-children", "consider only the functions that have self cost" },
	{ "sort", NULL },
	{ "callers", NULL },
	{ "callees", NULL },
	{ "percent-limit", NULL },
	{ 0 },
};

static void annotate_release(struct annotate *a)
{
	string_vec_release(&a->caveats);
	aggregate_release(&a->aggregate);
	input_release(&a->input);
}

static void add_share(struct buffer *out, struct weight part, uint64_t whole)
{
	if (part.samples)
		buffer_printf(out, "%6.2f%% ", percent_of(part.period, whole));
	else
		buffer_printf(out, "%8s", "");
}

static void print_line(const struct annotation_line *line, uint64_t whole)
{
	SCOPED(buffer_release) struct buffer text = { 0 }, fitted = { 0 };

	if (line->kind == LINE_FILE) {
		printf("\n%7s %7s %6s  %s\n", "Self", "Total", "Line", line->text);
		return;
	}
	add_share(&text, line->self, whole);
	add_share(&text, line->total, whole);
	if (line->kind == LINE_SOURCE)
		buffer_printf(&text, "%6u%s%s", line->number, *line->text ? "  " : "", line->text);
	else
		buffer_printf(&text, "%8s%s", "", line->text);
	text_fit(&fitted, buffer_text(&text), terminal_width(STDOUT_FILENO) ?: SIZE_MAX);
	puts(buffer_text(&fitted));
}

static void print_function(struct annotate *a, const struct section *section, const struct row *row)
{
	const struct grouping *grouping = &section->grouping;
	SCOPED(annotation_release) struct annotation annotation;
	SCOPED(buffer_release) struct buffer title = { 0 };
	uint64_t whole = section->slice.weight.period;

	annotation_init(&annotation, &a->input.symbolizer, &section->slice,
			grouping_value(grouping, row, FUNCTION_KEY).bits,
			grouping_value(grouping, row, MODULE_KEY).bits);
	format_cell(&title, grouping, row, FUNCTION_KEY);
	buffer_add_text(&title, " in ");
	format_cell(&title, grouping, row, MODULE_KEY);
	printf("# %s: %.2f%% self, %.2f%% total\n", buffer_text(&title),
	       percent_of(annotation.self.period, whole),
	       percent_of(annotation.total.period, whole));
	vec_for(line, &annotation.lines)
		print_line(line, whole);
	vec_for(caveat, &annotation.caveats)
		if (!string_vec_contains(&a->caveats, *caveat))
			vec_push(&a->caveats, MOVE(*caveat));
}

static bool is_wanted(struct annotate *a, const struct section *section, const struct row *row)
{
	const char *wanted = a->settings->function;
	const char *name = tables_text(section->tables,
				       grouping_value(&section->grouping, row, FUNCTION_KEY).bits);

	if (!wanted)
		return row == section->grouping.rows.items;
	if (!a->partial_match && strstr(name, wanted))
		a->partial_match = name;
	if (strlen(name) <= 2 * strlen(wanted))
		suggestion_offer(&a->near, name);
	return !strcmp(name, wanted) ||
	       (name_without_parameters(name) == strlen(wanted) && text_starts_with(name, wanted));
}

static void annotate_event(struct annotate *a, uint32_t event)
{
	SCOPED(section_release) struct section section;
	size_t earlier = a->printed;

	section_init(&section, &(struct section_request){
				       .view = &a->settings->view,
				       .profile = &a->input.profile,
				       .symbolizer = &a->input.symbolizer,
				       .aggregate = &a->aggregate,
				       .event = event,
				       .seen = selection_seen(&a->input.selection, event),
			       });
	vec_for(row, &section.grouping.rows) {
		if (!is_wanted(a, &section, row))
			continue;
		if (a->printed)
			putchar('\n');
		if (a->printed++ == earlier)
			print_section_header(stdout, &section);
		print_function(a, &section, row);
	}
	if (a->printed > earlier)
		caveats_of_event(&a->caveats, section.event, &section.slice, section.seen);
}

static struct error *not_found(const struct annotate *a)
{
	if (!a->settings->function)
		return error_new(
			ERROR_FAILED,
			"there are no samples to annotate; record for longer, or loosen the filters");

	struct error *err =
		error_new(ERROR_FAILED, "no sample has the function '%s'", a->settings->function);

	if (a->input.selection.frames.has_managed && !a->settings->view.rules.frames &&
	    !a->partial_match)
		return error_advise(
			err,
			"'prof report' lists the functions that were sampled; for one of the interpreter's own, add --frames all");
	if (a->near.best || a->partial_match)
		return error_advise(err, "did you mean '%s'?", a->near.best ?: a->partial_match);
	return error_advise(err, "'prof report' lists the functions that were sampled");
}

static struct error *annotate(struct annotate_settings *settings)
{
	SCOPED(annotate_release)
	struct annotate a = { .settings = settings, .near.word = settings->function };
	struct view_settings *view = &settings->view;
	const struct profile *profile = &a.input.profile;

	if (view->keys.count || view_trees(view) || view->has_limit)
		return error_new(
			ERROR_USAGE,
			"annotate always lists source lines in file order, without call trees; use 'prof report' for -s, --callers, --callees and --percent-limit");
	TRY(key_list_parse(&view->keys, "dso,sym"));
	aggregate_init(&a.aggregate, false);
	TRY(input_read(&a.input, &settings->input, view, &a.aggregate.sink));
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (selection_rules_want_event(&view->rules, &profile->events.items[event]))
			annotate_event(&a, event);
	caveats_of_profile(&a.caveats, profile);
	warn_of_each(&a.caveats);
	return a.printed ? NULL : not_found(&a);
}

struct error *cmd_annotate(int argc, char **argv, int *status UNUSED)
{
	struct annotate_settings settings = { .input.any_order = true };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.input },
		{ "View", view_options, &settings.view },
		{ "Output", annotate_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [FUNCTION]\n\nShows the source lines of a function (default: the hottest) with their cost.",
		.groups = groups,
		.overrides = annotate_overrides,
		.max_operands = 1
	};
	struct error *err = command_line_parse(&line, argc, argv);

	settings.function = line.operand_count ? line.operands[0] : NULL;
	if (!err && !line.helped)
		err = annotate(&settings);
	view_settings_release(&settings.view);
	return err;
}
