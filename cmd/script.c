#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/print/sample.h"
#include "cmd/view/input.h"
#include "lib/query/caveats.h"

struct script_settings {
	struct input_settings input;
	struct view_settings view;
	const char *format;
	unsigned int fields;
};

struct script {
	struct sample_sink sink;
	enum output_format format;
	struct input input;
	struct sample_printer printer;
};

static struct error *set_fields(void *settings, const char *value)
{
	return sample_fields_parse(value, &((struct script_settings *)settings)->fields);
}

static const struct option_def script_options[] = {
	{ 'F', "fields", "FIELD,...",
	  "print only these fields, or add and remove some with +FIELD and -FIELD: " SAMPLE_FIELD_NAMES,
	  OPTION_CALLS(set_fields), .choices = SAMPLE_FIELD_NAMES },
	{ 0, "format", "FORMAT",
	  "output format: text as from perf script (default), or json with one sample on each line",
	  OPTION_SETS(struct script_settings, format), .choices = "text json" },
	{ 0 },
};

/* These options arrange the rows of a table, so script accepts them but ignores them. */
static const struct option_override script_overrides[] = {
	{ "sort", NULL },	 { "time-quantum", NULL },  { "full-names", NULL },
	{ "callers", NULL },	 { "callees", NULL },	    { "children", NULL },
	{ "no-children", NULL }, { "percent-limit", NULL }, { 0 },
};

static void script_release(struct script *s)
{
	sample_printer_release(&s->printer);
	input_release(&s->input);
}

static struct error *script_take(struct sample_sink *sink, const struct sample *sample)
{
	struct script *s = CONTAINER_OF(sink, struct script, sink);

	(s->format == FORMAT_JSON ? print_sample_json : print_sample_text)(&s->printer, sample,
									   stdout);
	return ferror(stdout) ? error_from_errno(errno, "cannot write to standard output") : NULL;
}

static struct error *script(struct script_settings *settings)
{
	SCOPED(script_release)
	struct script s = { .sink = { script_take } };
	SCOPED(string_vec_release) string_vec caveats = { 0 };
	const struct profile *profile = &s.input.profile;

	sample_printer_init(&s.printer, profile, &s.input.symbolizer,
			    settings->input.path_count > 1);
	TRY(output_format_parse(settings->format, FORMAT_JSON, &s.format));
	if (s.format == FORMAT_JSON && settings->fields != USUAL_SAMPLE_FIELDS)
		return error_new(ERROR_USAGE,
				 "-F is for text; JSON has every field, for jq to choose from");
	s.printer.shown = settings->fields;
	settings->view.rules.frames = settings->view.rules.frames ?: SHOW_ALL;
	TRY(input_read(&s.input, &settings->input, &settings->view, &s.sink));
	for (uint32_t i = 0; i < profile->events.count; i++) {
		struct profile_event event = view_event(&settings->view, profile, i);

		if (selection_rules_want_event(&settings->view.rules, &event))
			caveats_of_event(&caveats, &event, &(struct slice){ 0 },
					 selection_seen(&s.input.selection, i));
	}
	caveats_of_profile(&caveats, profile);
	warn_of_each(&caveats);
	return NULL;
}

struct error *cmd_script(int argc, char **argv, int *status UNUSED)
{
	struct script_settings settings = { .fields = USUAL_SAMPLE_FIELDS };
	const struct option_group groups[] = {
		{ "Input", input_options, &settings.input },
		{ "View", view_options, &settings.view },
		{ "Output", script_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [FILE...]\n\nPrints every sample of a recording, with its stack.",
		.groups = groups,
		.overrides = script_overrides,
		.max_operands = MAX_INPUTS
	};
	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = input_settings_take_operand(&settings.input, &line) ?: script(&settings);
	view_settings_release(&settings.view);
	return err;
}
