#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/print/annotation.h"
#include "cmd/view/input.h"
#include "lib/query/asm/listing.h"
#include "lib/query/caveats.h"
#include "lib/query/function_choice.h"

struct annotate_settings {
	struct input_settings input;
	struct view_settings view;
	const char *function; /* NULL for the hottest function */
	const char *format;
	bool stdio, wants_instructions;
};

struct annotate {
	struct annotate_settings *settings;
	struct input input;
	struct aggregate aggregate;
	string_vec caveats;
	enum output_format format;
	char *function;
	size_t printed, listed;
};

static const struct option_def annotate_options[] = {
	{ 's', "symbol", "FUNCTION", "annotate this function, as the operand does",
	  OPTION_SETS(struct annotate_settings, function) },
	{ 0, "asm", NULL,
	  "show instructions between the source lines (default for code without lines)",
	  OPTION_SETS(struct annotate_settings, wants_instructions) },
	{ 0, "format", "FORMAT",
	  "output format: text (default), or json with one function on each line",
	  OPTION_SETS(struct annotate_settings, format), .choices = "text json" },
	{ 0, "stdio", NULL, "accepted as in perf; the output is always plain text",
	  OPTION_SETS(struct annotate_settings, stdio) },
	{ 0 },
};

static const struct option_override annotate_overrides[] = {
	{ "children",
	  "without FUNCTION, choose the one with the most total cost, callees included" },
	{ "no-children", "consider only the functions that have self cost" },
	{ "sort", NULL },
	{ "time-quantum", NULL },
	{ "full-names", NULL },
	{ "callers", NULL },
	{ "callees", NULL },
	{ "percent-limit",
	  "with 0, show all instructions of a long function, not only those near its cost" },
	{ 0 },
};

static void annotate_release(struct annotate *a)
{
	free(a->function);
	string_vec_release(&a->caveats);
	aggregate_release(&a->aggregate);
	input_release(&a->input);
}

static void print_function(struct annotate *a, const struct section *section, const struct row *row)
{
	const struct grouping *grouping = &section->grouping;
	SCOPED(annotation_release) struct annotation annotation;

	(a->settings->wants_instructions ? listing_init : listing_init_best)(
		&annotation, &a->input.symbolizer, &section->slice,
		grouping_value(grouping, row, ANNOTATION_FUNCTION_KEY).bits,
		grouping_value(grouping, row, ANNOTATION_MODULE_KEY).bits);
	a->listed += annotation.address_width > 0;
	if (a->format == FORMAT_JSON) {
		print_annotation_json(stdout, &annotation, section, row);
	} else {
		if (!a->settings->view.has_limit)
			listing_shorten(&annotation);
		print_annotation_text(stdout, &annotation, section, row,
				      terminal_width(STDOUT_FILENO));
	}
	vec_for(caveat, &annotation.caveats)
		if (!string_vec_contains(&a->caveats, *caveat))
			vec_push(&a->caveats, MOVE(*caveat));
}

static bool is_wanted(const struct annotate *a, const struct section *section,
		      const struct row *row)
{
	uint32_t name = grouping_value(&section->grouping, row, ANNOTATION_FUNCTION_KEY).bits;

	return a->function ? function_is_named(tables_text(section->tables, name), a->function)
			   : row == section->grouping.rows.items;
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
		if (a->printed && a->format == FORMAT_TEXT)
			putchar('\n');
		if (a->printed++ == earlier && a->format == FORMAT_TEXT)
			print_section_header(stdout, &section);
		print_function(a, &section, row);
	}
	if (a->printed > earlier)
		caveats_of_event(&a->caveats, section.event, &section.slice, section.seen);
}

static struct error *check_printed(const struct annotate *a)
{
	if (a->printed)
		return NULL;
	if (a->function)
		return error_new(ERROR_FAILED, "'%s' has no self cost; leave out --no-children",
				 a->function);
	return error_new(
		ERROR_FAILED,
		"there are no samples to annotate; record for longer, or loosen the filters");
}

static struct error *annotate(struct annotate_settings *settings, int *status)
{
	SCOPED(annotate_release)
	struct annotate a = { .settings = settings };
	struct view_settings *view = &settings->view;
	const struct profile *profile = &a.input.profile;

	if (view->keys.count || view_trees(view) || view->limit > 0)
		return error_new(
			ERROR_USAGE,
			"annotate always lists lines in their order, without call trees; use 'prof report' for --sort, --callers, --callees and --percent-limit");
	TRY(output_format_parse(settings->format, FORMAT_JSON, &a.format));
	TRY(key_list_parse(&view->keys, "dso,sym"));
	aggregate_init(&a.aggregate, false);
	TRY(input_read(&a.input, &settings->input, view, &a.aggregate.sink));
	if (settings->function)
		TRY(input_choose_function(&a.input, &a.aggregate, settings->function, &a.function));
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (selection_rules_want_event(&view->rules, &profile->events.items[event]))
			annotate_event(&a, event);
	caveats_of_profile(&a.caveats, profile);
	warn_of_each(&a.caveats);
	*status = settings->wants_instructions && !a.listed;
	return check_printed(&a);
}

struct error *cmd_annotate(int argc, char **argv, int *status)
{
	struct annotate_settings settings = { .input.any_order = true };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.input },
		{ "Kernel", vmlinux_options, &settings.input },
		{ "View", view_options, &settings.view },
		{ "Output", annotate_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [FUNCTION]\n\nShows the source lines or instructions of a function (default: the hottest) with their\ncost. A part of its name is enough if only one sampled function has it.",
		.groups = groups,
		.overrides = annotate_overrides,
		.max_operands = 1
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && line.operand_count && settings.function)
		err = error_new(ERROR_USAGE,
				"-s names the function here, and so does '%s'; name only one",
				line.operands[0]);
	settings.function = line.operand_count ? line.operands[0] : settings.function;
	if (!err && !line.helped)
		err = annotate(&settings, status);
	view_settings_release(&settings.view);
	return err;
}
