#include "cmd/commands.h"
#include "cmd/live_options.h"
#include "cmd/message.h"
#include "cmd/stat/print.h"
#include "lib/base/output.h"
#include "lib/base/units.h"
#include "lib/event/counter.h"

#include <fcntl.h>

struct stat_settings {
	struct live_settings live;
	uint64_t runs, interval_ns;
	const char *separator, *output, *format;
	bool is_detailed;
};

struct stat_run {
	struct counting counting;
	struct stat_table table;
	struct stat_printer printer;
	struct output output;
	char *subject;
};

static struct error *set_runs(void *settings, const char *value)
{
	uint64_t *runs = &((struct stat_settings *)settings)->runs;

	if (parse_count(value, runs) && *runs)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a number of runs; give 1 or more", value);
}

static struct error *set_interval(void *settings, const char *value)
{
	uint64_t *ns = &((struct stat_settings *)settings)->interval_ns;

	if (parse_milliseconds(value, ns) && *ns >= NS_PER_MS)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not an interval; give milliseconds, such as 1000",
			 value);
}

static const struct option_def run_options[] = {
	{ 'd', "detailed", NULL, "also count loads and misses of the first and last cache levels",
	  OPTION_SETS(struct stat_settings, is_detailed) },
	{ 'r', "repeat", "N", "run the command N times, and print the means with their spread",
	  OPTION_CALLS(set_runs) },
	{ 'I', "interval-print", "MS", "print the counts of each MS milliseconds as they pass",
	  OPTION_CALLS(set_interval) },
	{ 0 },
};

static const struct option_def output_options[] = {
	{ 'o', "output", "FILE", "print to FILE (default: standard error; - is standard output)",
	  OPTION_SETS(struct stat_settings, output) },
	{ 'x', "field-separator", "SEP", "print perf's columns for programs, with SEP between them",
	  OPTION_SETS(struct stat_settings, separator) },
	{ 0, "format", "FORMAT", "output format: text (default), json or csv",
	  OPTION_SETS(struct stat_settings, format), .choices = "text json csv" },
	{ 0 },
};

static const struct option_override overrides[] = {
	{ "event",
	  "events to count (default: CPU time, switches, migrations, faults, cycles, instructions and branches); 'prof help events' has the syntax" },
	{ "filter",
	  "count only the hits of the preceding marker, function or tracepoint that match, such as 'arg1 > 10'" },
	{ "pid", "count in these running processes, and the children that they start from now on" },
	{ "tid", "count in these running threads only" },
	{ "tree", "count in a running process and all its descendants, present and future" },
	{ "all-cpus", "count on the whole machine" },
	{ "cpu", "count all that runs on these CPUs, such as 0,2-3" },
	{ "cgroup", "count in the processes of a cgroup, named by its path below /sys/fs/cgroup" },
	{ "duration", "stop counting after this long, such as 10s or 1m30s" },
	{ 0 },
};

static struct error *add_default_events(struct live_settings *live)
{
	event_specs *specs = &live->events;
	struct counter counter;

	TRY(event_specs_parse(specs,
			      target_is_machine(&live->target) ? "cpu-clock" : "task-clock"));
	TRY(event_specs_parse(specs, "context-switches,cpu-migrations,page-faults,cycles"));
	for (const char *const *name = (const char *const[]){ "stalled-cycles-frontend",
							      "stalled-cycles-backend", NULL };
	     *name; name++)
		if (counter_find(*name, &counter) && counter_is_supported(&counter, perf_try))
			TRY(event_specs_parse(specs, *name));
	return event_specs_parse(specs, "instructions,branches,branch-misses");
}

static struct error *check_settings(const struct stat_settings *s)
{
	const struct target *target = &s->live.target;

	if (!s->live.command && !target_is_named(target))
		return error_new(
			ERROR_USAGE,
			"nothing to count; name a command, as in 'prof stat -- ./server', or a process with -p PID");
	if (s->runs > 1 && (!s->live.command || s->interval_ns))
		return error_new(ERROR_USAGE, "-r repeats a command, without -I; %s",
				 s->interval_ns ? "choose one of the two" : "name one after --");
	if (target->cpus.count && !target_is_machine(target))
		return error_new(
			ERROR_USAGE,
			"-C counts all that runs on those CPUs; leave out either it or the processes");
	if (s->separator && s->format && strcmp(s->format, "csv") != 0)
		return error_new(ERROR_USAGE, "-x and --format both choose the format; keep one");
	vec_for(spec, &s->live.events)
		vec_for(argument, &spec->arguments)
			if (!strcmp(argument->key, WEIGHT_KEY))
				return error_new(
					ERROR_USAGE,
					"stat counts hits and cannot add up a weight; use 'prof record', whose report has the total");
	return live_settings_check(&s->live);
}

static void add_ids(struct buffer *out, const char *what, const id_vec *ids)
{
	if (ids->count)
		buffer_printf(out, "%s%s '", out->size ? " and " : "", what);
	vec_for(id, ids)
		buffer_printf(out, "%u%c", *id, id == &vec_last(ids) ? '\'' : ',');
}

static char *describe_subject(const struct live_settings *live)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	const struct target *target = &live->target;

	if (target->cgroup)
		buffer_printf(&text, "cgroup '%s'", target->cgroup);
	else if (target->whole_machine && !target->cpus.count)
		buffer_add_text(&text, "'system wide'");
	add_ids(&text, "CPU(s)", &target->cpus);
	add_ids(&text, "process id", &target->pids);
	add_ids(&text, "process tree", &target->trees);
	add_ids(&text, "thread id", &target->tids);
	for (char **word = live->command; word && *word && !target_is_named(target); word++)
		buffer_printf(&text, "%s%s%s", word == live->command ? "'" : " ", *word,
			      word[1] ? "" : "'");
	return xstrdup(buffer_text(&text));
}

static void take_result(void *context, const struct count_result *result)
{
	struct stat_run *run = context;

	/* A run that was cut short would spoil the mean of the whole ones. */
	if (run->counting.was_interrupted && run->table.elapsed_ns.count)
		return;
	stat_table_add(&run->table, &run->counting.events, result);
	if (!run->printer.has_intervals)
		return;
	stat_print(&run->printer, &run->table);
	vec_release(&run->table.rows);
	run->table = (struct stat_table){ 0 };
}

static void warn_of_probe_cost(const struct stat_run *run)
{
	const struct probe_costs *costs = &run->counting.probes.costs;
	long double cost_ns = 0;

	vec_for(row, &run->table.rows) {
		const struct event *event = row->event;
		bool is_stepped = event->code_sites && event->stepped_sites == event->code_sites;

		if (event_is_uprobe(event))
			cost_ns += row->counts.mean *
				   (is_stepped ? costs->stepped_ns : costs->emulated_ns);
	}
	if (run->printer.format == FORMAT_TEXT && cost_ns > run->table.elapsed_ns.mean / 20)
		notify(&warning_notifier,
		       "the probes' hits cost the target about %s of CPU time, so time it in a run without them",
		       format_duration((uint64_t)cost_ns).text);
}

static void stat_run_release(struct stat_run *run)
{
	counting_release(&run->counting);
	vec_release(&run->table.rows);
	if (run->printer.out)
		fclose(run->printer.out);
	output_release(&run->output);
	free(run->subject);
}

static struct error *open_printer(struct stat_run *run, const struct stat_settings *s)
{
	struct stat_printer *printer = &run->printer;

	TRY(output_format_parse(s->separator ? "csv" : s->format, FORMAT_CSV, &printer->format));
	TRY(output_open(&run->output, s->output ?: "/dev/stderr", 0666));
	printer->out = fdopen(fcntl(run->output.fd, F_DUPFD_CLOEXEC, 0), "w");
	printer->separator = !s->separator		   ? ","
			     : strcmp(s->separator, "\\t") ? s->separator
							   : "\t";
	printer->wants_header = !s->separator;
	printer->subject = run->subject = describe_subject(&s->live);
	printer->has_intervals = s->interval_ns;
	printer->has_spread = s->runs > 1;
	return printer->out ? NULL : error_from_errno(errno, "cannot open '%s'", run->output.path);
}

static struct error *count(struct stat_settings *s, int *status)
{
	SCOPED(stat_run_release) struct stat_run run = { 0 };

	TRY(check_settings(s));
	if (!s->live.events.count)
		TRY(add_default_events(&s->live));
	if (s->is_detailed)
		TRY(event_specs_parse(
			&s->live.events,
			"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"));
	TRY(open_printer(&run, s));
	TRY(counting_open(&run.counting,
			  &(struct count_options){ .specs = &s->live.events,
						   .target = &s->live.target,
						   .command = s->live.command,
						   .all_user = s->live.all_user,
						   .all_kernel = s->live.all_kernel,
						   .duration_ns = s->live.duration_ns,
						   .interval_ns = s->interval_ns,
						   .warnings = warning_notifier,
						   .remarks = message_notifier }));
	if (s->interval_ns) /* so that the file can be read while it grows */
		TRY(output_publish(&run.output, false));
	for (uint64_t i = 0; i < s->runs && !run.counting.was_interrupted; i++)
		TRY(counting_run(&run.counting, take_result, &run));
	if (!s->interval_ns) {
		stat_print(&run.printer, &run.table);
		warn_of_probe_cost(&run);
	}
	if (ferror(run.printer.out))
		return error_new(ERROR_FAILED,
				 "cannot write the counts to '%s'; choose another place with -o",
				 run.output.path);
	*status = run.counting.exit_code;
	return s->interval_ns ? NULL : output_publish(&run.output, false);
}

struct error *cmd_stat(int argc, char **argv, int *status)
{
	struct stat_settings settings = { .runs = 1 };
	const struct option_group groups[] = {
		{ "Events", event_options, &settings.live },
		{ "Target (default: COMMAND and its descendants)", who_options, &settings.live },
		{ "Runs", run_options, &settings },
		{ "Output", output_options, &settings },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [[--] COMMAND...]\n\nCounts events exactly, in a command or in running processes.",
		.groups = groups,
		.overrides = overrides,
		.max_operands = OPERANDS_ARE_COMMAND
	};
	struct error *err = command_line_parse(&line, argc, argv);

	settings.live.command = line.operand_count ? line.operands : NULL;
	if (!err && !line.helped)
		err = count(&settings, status);
	live_settings_release(&settings.live);
	return err;
}
