#include "lib/analysis/races/races.h"
#include "cmd/commands.h"
#include "cmd/live_options.h"
#include "cmd/message.h"
#include "cmd/print/print.h"
#include "cmd/print/sample.h"
#include "lib/analysis/races/guard.h"
#include "lib/analysis/races/intended.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/session/session.h"
#include "lib/symbol/short_name.h"

#include <inttypes.h>

enum {
	FOUND_STATUS = 66, /* as ThreadSanitizer's */
	WIDEST_NAME = 70,
};

struct races_settings {
	struct live_settings live;
	string_vec suppressions;
	double max_overhead_percent;
	const char *format, *output;
};

static struct error *add_suppressions(void *settings, const char *path)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (!io_read_file(path, &text))
		return error_advise(error_from_errno(errno, "cannot read '%s'", path),
				    "name a file with one race:PATTERN a line");
	return suppressions_parse(&((struct races_settings *)settings)->suppressions,
				  buffer_bytes(&text));
}

static struct error *set_max_overhead(void *settings, const char *value)
{
	double *percent = &((struct races_settings *)settings)->max_overhead_percent;

	if (parse_percent(value, percent) && *percent > 0)
		return NULL;
	return error_new(ERROR_USAGE,
			 "'%s' is not a percentage above 0 and up to 100; write it like 5 or 2.5%%",
			 value);
}

static const struct option_def races_options[] = {
	{ 0, "max-overhead", "PERCENT",
	  "pause threads seldom enough to slow the target by at most PERCENT (default: 15)",
	  OPTION_CALLS(set_max_overhead) },
	{ 0, "suppressions", "FILE", "leave out the races that match a race:PATTERN line of FILE",
	  OPTION_CALLS(add_suppressions) },
	{ 0, "format", "FORMAT", "output format: text (default) or json",
	  OPTION_SETS(struct races_settings, format), .choices = "text json" },
	{ 'o', "output", "FILE", "write the report to FILE (default: standard output)",
	  OPTION_SETS(struct races_settings, output) },
	{ 0 },
};

static const struct option_override races_overrides[] = {
	{ "all-cpus", NULL }, { "cpu", NULL }, { "cgroup", NULL }, { "tid", NULL }, { 0 }
};

static void add_access_text(struct buffer *out, struct symbolizer *symbolizer,
			    const struct race_access *access)
{
	const struct tables *tables = symbolizer->tables;
	const struct thread_name *thread = tables_thread(tables, access->context.thread);
	struct values labels = tables_set(tables, access->context.labels);
	SCOPED(buffer_release) struct buffer raw = { 0 };
	SCOPED(drop_vec) id_vec locations = { 0 };

	buffer_printf(&raw, "  %s by thread %u (%s)", access->is_write ? "Write" : "Read",
		      thread->tid, tables_text(tables, thread->comm));
	for (size_t i = 0; i < labels.count; i++) {
		buffer_printf(&raw, " %s=", tables_text(tables, labels.items[i].key));
		value_format(&raw, tables, &labels.items[i]);
	}
	text_escape(out, buffer_bytes(&raw));
	symbolizer_stack(symbolizer, access->context.stack, &locations);
	vec_for(position, &locations) {
		const struct location *at = &symbolizer->locations.items[*position];

		raw.size = 0;
		text_escape(&raw, tables_string(tables, at->function));
		buffer_add_text(out, "\n    ");
		short_name(out, buffer_text(&raw), WIDEST_NAME);
		buffer_add_text(out, at->inlined ? " [inlined]  " : "  ");
		text_escape(out, bytes_of(path_base(
					 tables_text(tables, at->line ? at->file : at->dso))));
		if (at->line)
			buffer_printf(out, ":%u", at->line);
	}
	buffer_add_text(out, "\n");
}

static void add_text(struct buffer *out, struct races *r)
{
	vec_for(race, &r->found) {
		buffer_add_text(out, "Data race on ");
		text_escape(out, bytes_of(race->variable ?: "memory"));
		buffer_printf(out, " at %#" PRIx64 ", seen %" PRIu64 " time%s\n", race->address,
			      race->seen, plural(race->seen));
		add_access_text(out, &r->symbolizer, &race->accesses[0]);
		add_access_text(out, &r->symbolizer, &race->accesses[1]);
		buffer_add_text(out, "\n");
	}
	buffer_printf(
		out,
		"# %zu race%s found, by %" PRIu64 " hold%s at %zu site%s; %" PRIu64
		" atomic or suppressed left out.\n# %s\n",
		r->found.count, plural(r->found.count), r->holds, plural(r->holds), r->sites.held,
		plural(r->sites.held), r->intended,
		r->found.count
			? "A plain access may be an atomic by design; --suppressions leaves those out."
		: !r->holds
			? "No access could be tried. That takes a process with two threads, one of them busy in its own code for a tenth of a second or more."
			: "Finding none proves nothing: only those sites were tried, and each for a moment.");
}

static void add_json(struct buffer *out, struct races *r, const struct profile *profile)
{
	SCOPED(sample_printer_release) struct sample_printer printer;
	struct json *json = &printer.json;

	sample_printer_init(&printer, profile, &r->symbolizer, false);
	json_open(json, '{');
	json_uint(json_key(json, "version"), 1);
	json_uint(json_key(json, "sites_tried"), r->sites.held);
	json_uint(json_key(json, "holds"), r->holds);
	json_uint(json_key(json, "left_out"), r->intended);
	json_open(json_key(json, "races"), '[');
	vec_for(race, &r->found) {
		json_open(json, '{');
		json_string(json_key(json, "variable"), race->variable);
		json_hex(json_key(json, "address"), race->address);
		json_uint(json_key(json, "seen"), race->seen);
		json_open(json_key(json, "accesses"), '[');
		for (const struct race_access *access = race->accesses; access < race->accesses + 2;
		     access++) {
			json_open(json, '{');
			json_uint(json_key(json, "tid"),
				  tables_thread(&profile->tables, access->context.thread)->tid);
			json_bool(json_key(json, "write"), access->is_write);
			json_open(json_key(json, "labels"), '{');
			json_set_members(json, &profile->tables, access->context.labels);
			json_close(json, '}');
			json_stack_members(&printer, access->context.stack,
					   access->context.stack_end);
			json_close(json, '}');
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	buffer_printf(out, "%s\n", buffer_text(&json->text));
}

static int compare_races(const void *left, const void *right)
{
	return COMPARE(((const struct race *)right)->seen, ((const struct race *)left)->seen);
}

static struct error *check_target(const struct live_settings *live)
{
	if (target_is_machine(&live->target) || live->target.tids.count ||
	    (!live->command && !target_is_named(&live->target)))
		return error_new(
			ERROR_USAGE,
			"races needs whole processes; name a command, as in 'prof races -- ./server', or use -p or --tree");
	vec_for(pid, &live->target.pids)
		TRY(races_check_untraced(*pid, *pid));
	return NULL;
}

static struct error *find_races(struct races_settings *settings, int *status)
{
	SCOPED(drop_fd) int guard_fd = -1;
	SCOPED(session_release) struct session session = { 0 };
	SCOPED(races_release)
	struct races r = { &settings->suppressions,
			   .max_overhead_percent = settings->max_overhead_percent };
	SCOPED(output_release) struct output output = { 0 };
	SCOPED(buffer_release) struct buffer report = { 0 };
	enum output_format format;
	struct error *err = NULL;

	TRY(output_format_parse(settings->format, FORMAT_JSON, &format));
	TRY(check_target(&settings->live));
	TRY(trial_check_machine());
	TRY(guard_start(&guard_fd));
	r.guard_fd = guard_fd;
	TRY(event_specs_parse(&settings->live.events, RACE_EVENTS));
	vec_last(&settings->live.events).user_only = settings->live.no_managed_frames = true;
	settings->live.max_overhead_percent =
		(1 - SHARE_FOR_TRIALS) * settings->max_overhead_percent;
	settings->live.limits_quietly = true;
	TRY(session_open(&session, &settings->live, (struct launch_options){ 0 }, warning_notifier,
			 message_notifier));
	TRY(output_open(&output, settings->output, 0600));
	races_init(&r, &session.profile.tables, &session.objects);
	TRY(session_start(&session, &r.sink));
	races_start(&r, session.resolver, session.capture, &session.events);
	for (int pause_ms = 0; !err && !session_is_finished(&session);) {
		err = session_poll(&session, -1, pause_ms);
		pause_ms = 20;
		if (!err && !session.stopping && capture_has_targets(session.capture))
			err = races_try(&r, &pause_ms);
	}
	session_update_profile(&session);
	session_close(&session);
	if (err && !r.found.count)
		return err;
	if (err)
		notify(&warning_notifier, "%s", err->message);
	error_free(err);
	vec_sort(&r.found, compare_races);
	if (format == FORMAT_JSON)
		add_json(&report, &r, &session.profile);
	else
		add_text(&report, &r);
	if (!io_write(output.fd, buffer_bytes(&report)))
		return error_from_errno(errno, "cannot write to '%s'", settings->output);
	*status = r.found.count ? FOUND_STATUS : session_exit_code(&session);
	return output_publish(&output, false);
}

struct error *cmd_races(int argc, char **argv, int *status)
{
	struct races_settings settings = { .max_overhead_percent = 15, .output = "-" };
	const struct option_group groups[] = {
		{ "Target (default: COMMAND and its descendants)", who_options, &settings.live },
		{ "Races", races_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [[--] COMMAND...]\n\nFinds data races in a command or running processes. This is the one command that pauses the\ntarget's threads, one at a time, for about a millisecond.",
		.groups = groups,
		.overrides = races_overrides,
		.max_operands = OPERANDS_ARE_COMMAND
	};
	struct error *err = command_line_parse(&line, argc, argv);

	settings.live.command = line.operand_count ? line.operands : NULL;
	if (!err && !line.helped)
		err = find_races(&settings, status);
	string_vec_release(&settings.suppressions);
	live_settings_release(&settings.live);
	return err;
}
