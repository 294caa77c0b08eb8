#include "cmd/commands.h"
#include "cmd/live_options.h"
#include "cmd/message.h"
#include "cmd/record/forward.h"
#include "cmd/record/rotate.h"
#include "lib/base/output.h"
#include "lib/base/units.h"
#include "lib/file/writer.h"
#include "lib/object/cache_writer.h"
#include "lib/profile/audit.h"
#include "lib/query/caveats.h"
#include "lib/session/session.h"

#define FLUSH_EVERY_NS NS_PER_S
#define PROGRESS_EVERY_MS 250

struct record_settings {
	struct live_settings live;
	struct forward_settings forward;
	struct rotation_settings rotation;
	const char *output;
	bool quiet;
};

struct recorder {
	struct sample_sink sink;
	const struct record_settings *settings;
	struct session session;
	struct output output;
	struct writer *writer;
	struct rotation rotation; /* takes the place of those two, if it is open */
	struct otlp_stream otlp;
	uint64_t samples;
	uint64_t with_stack, whole; /* samples that have a stack, and that have a complete one */
};

static struct error *set_unwind(void *settings, const char *value)
{
	int choice;

	TRY(option_choose("--unwind mode", value, (const char *const[]){ "live", "later", NULL },
			  &choice));
	((struct record_settings *)settings)->live.unwind_later = choice;
	return NULL;
}

static struct error *set_delay(void *settings, const char *value)
{
	if (parse_milliseconds(value, &((struct live_settings *)settings)->delay_ns))
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a delay; give milliseconds, such as 500", value);
}

static struct error *check_clock(void *settings UNUSED, const char *value)
{
	if (!strcasecmp(value, "mono") || !strcasecmp(value, "monotonic") ||
	    !strcasecmp(value, "CLOCK_MONOTONIC") || !strcmp(value, "1"))
		return NULL;
	return error_new(ERROR_USAGE,
			 "times are always CLOCK_MONOTONIC's; give -k mono, or leave it out");
}

static const struct option_def sample_options[] = {
	{ 'd', "data", NULL,
	  "label the samples of page faults and precise events with their data address, as addr, and its variable, as data",
	  OPTION_SETS(struct live_settings, data_addresses) },
	{ 'D', "delay", "MS",
	  "start sampling after MS milliseconds, to leave out a program's start",
	  OPTION_CALLS(set_delay) },
	{ 'k', "clockid", "CLOCK", "the clock of the timestamps, which is always mono",
	  OPTION_CALLS(check_clock), .choices = "mono" },
	{ 0 },
};

static const struct option_def record_options[] = {
	{ 'o', "output", "FILE",
	  "write the recording to FILE (default: prof.data; - is standard output)",
	  OPTION_SETS(struct record_settings, output) },
	{ 0, "unwind", "WHEN",
	  "when to unwind stacks: live (default), or later to store raw stack copies and unwind them when the recording is read",
	  OPTION_CALLS(set_unwind), .choices = "live later" },
	{ 'q', "quiet", NULL, "print no progress line and no final summary",
	  OPTION_SETS(struct record_settings, quiet) },
	{ 0 },
};

static void recorder_release(struct recorder *r)
{
	otlp_stream_release(&r->otlp);
	writer_free(r->writer);
	rotation_release(&r->rotation);
	session_release(&r->session);
	output_release(&r->output);
}

static struct error *advise_other_path(struct error *err)
{
	return err ? error_advise(err, "choose another place with -o") : NULL;
}

static struct error *cannot_write(const struct recorder *r, struct error *err)
{
	if (!err)
		return NULL;
	err = error_wrap(err, "cannot record to '%s'", r->output.path);
	if (!r->writer || err->errnum == EPIPE)
		return advise_other_path(err);
	return error_advise(
		err,
		"what was written until then can be read; make room, or choose another place with -o");
}

static struct error *write_sample(struct recorder *r, const struct sample *sample)
{
	if (!r->writer)
		return r->rotation.sink.take(&r->rotation.sink, sample);
	return cannot_write(r, writer_sink(r->writer)->take(writer_sink(r->writer), sample));
}

static struct error *recorder_take(struct sample_sink *sink, const struct sample *sample)
{
	struct recorder *r = CONTAINER_OF(sink, struct recorder, sink);

	/* These only support other events. */
	if (profile_event_is_hidden(&r->session.profile.events.items[sample->context.event]))
		return write_sample(r, sample);
	r->samples++;
	r->with_stack += sample->context.stack_end != STACK_NOT_RECORDED;
	r->whole += sample->context.stack_end == STACK_COMPLETE;
	TRY(forward_take(&r->otlp, sample));
	return write_sample(r, sample);
}

static char *summary(const struct recorder *r)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	uint64_t lost = 0;

	vec_for(event, &r->session.profile.events)
		lost += event->lost;
	buffer_printf(&text, "%s sample%s, ", format_count(r->samples).text, plural(r->samples));
	if (r->settings->live.unwind_later)
		buffer_add_text(&text, "stacks kept for report, ");
	else if (r->with_stack)
		buffer_printf(&text, "%s whole stacks, ",
			      format_share(r->whole, r->with_stack).text);
	buffer_printf(&text, "%s lost", format_count(lost).text);
	if (lost)
		buffer_printf(&text, " (%s; %s or lower the rate)",
			      format_share(lost, lost + r->samples).text,
			      r->session.has_limited_rings ? "raise 'ulimit -l'" : "raise -m");
	struct short_text slowdown = format_slowdown(&r->session.profile.overhead);
	if (*slowdown.text)
		buffer_printf(&text, ", overhead %s", slowdown.text);
	if (!r->settings->rotation.last_ns)
		buffer_printf(
			&text, ", %s",
			format_size(r->writer ? writer_size(r->writer) : r->rotation.bytes).text);
	return xstrdup(buffer_text(&text));
}

static struct error *flush(struct recorder *r)
{
	session_update_profile(&r->session);
	return cannot_write(r, writer_should_forget(r->writer) && !r->session.profile.finished
				       ? writer_forget(r->writer)
				       : writer_flush(r->writer));
}

static struct error *run(struct recorder *r)
{
	struct session *session = &r->session;
	uint64_t flushed_ns = session->profile.start_ns, shown_ns = flushed_ns;

	while (!session_is_finished(session)) {
		TRY(session_poll(session, -1, PROGRESS_EVERY_MS));

		uint64_t now_ns = clock_now_ns();

		if (!r->writer) {
			TRY(rotation_poll(&r->rotation));
		} else if (now_ns - flushed_ns >= FLUSH_EVERY_NS - 100 * NS_PER_MS ||
			   writer_should_forget(r->writer)) {
			TRY(flush(r));
			flushed_ns = now_ns;
		}
		forward_poll(&r->otlp);
		if (now_ns - shown_ns >= PROGRESS_EVERY_MS * NS_PER_MS && !r->settings->quiet) {
			SCOPED(drop_memory) char *text = summary(r);

			progress("%.0f s: %s (Ctrl-C stops)",
				 (double)(now_ns - session->profile.start_ns) / NS_PER_S, text);
			shown_ns = now_ns;
		}
	}
	if (r->writer)
		TRY(flush(r));
	forward_poll(&r->otlp);
	return NULL;
}

static struct error *open_output(struct recorder *r)
{
	/* Mode 0600, because labels, arguments and raw stacks may hold the target's secrets. */
	TRY(advise_other_path(output_open(&r->output, r->settings->output, 0600)));
	output_lock(&r->output);
	return advise_other_path(output_check_keeping_old(&r->output));
}

static struct error *start(struct recorder *r, struct record_settings *settings)
{
	bool to_stdout = output_named_descriptor(settings->output) == STDOUT_FILENO;
	bool rotates = rotation_is_wanted(&settings->rotation);
	struct launch_options streams = { .output_fd = to_stdout ? STDERR_FILENO : 0 };

	if (to_stdout && isatty(STDOUT_FILENO))
		return error_new(
			ERROR_USAGE,
			"a recording is not text; pipe it on, as in 'prof record -o - ... | prof report -i -'");
	TRY(rotation_settings_check(&settings->rotation));
	TRY(forward_open(&r->otlp, &settings->forward, &settings->live, &r->session));
	/*
	 * Open /dev/fd/N before the session, whose own descriptors could otherwise take number N.
	 * Wait for a FIFO's reader now too, while the target has no probes and Ctrl-C ends prof.
	 */
	if ((output_named_descriptor(settings->output) >= 0 || output_is_fifo(settings->output)) &&
	    !rotates)
		TRY(open_output(r));
	settings->live.keeps_late_names = settings->live.releases_objects = true;
	TRY(live_settings_check(&settings->live));
	r->session.objects.cache_writer = cache_writer_new(settings->live.unwind_later);
	TRY(session_open(&r->session, &settings->live, streams, warning_notifier,
			 message_notifier));
	if (rotates) {
		TRY(rotation_open(&r->rotation, &settings->rotation, settings->output, &r->session,
				  settings->quiet ? (struct notifier){ 0 } : message_notifier));
		return session_start(&r->session, &r->sink);
	}
	/*
	 * Open a regular file only now that the session has blocked the fatal signals, so that none
	 * can leave the file behind under its temporary name.
	 */
	if (!r->output.path)
		TRY(open_output(r));
	watchdog_add_output(&r->session.watchdog, r->output.fd);
	TRY(cannot_write(r, writer_open(r->output.fd, &r->session.profile, &r->writer)));
	TRY(session_start(&r->session, &r->sink));
	return advise_other_path(output_publish(&r->output, true));
}

static void warn_of_audit(const struct recorder *r)
{
	SCOPED(string_vec_release) string_vec warnings = { 0 };
	struct profile profile = r->session.profile;

	if (r->session.audit.has_warned)
		profile.overhead = (struct overhead){ 0 };
	audit_warnings(&warnings, &profile);
	warn_of_each(&warnings);
}

static struct error *record(struct record_settings *settings, int *status)
{
	SCOPED(recorder_release)
	struct recorder r = { .sink = { recorder_take }, .settings = settings };

	TRY(start(&r, settings));
	TRY(run(&r));
	progress_clear();
	session_close(&r.session);
	forward_finish(&r.otlp, settings->quiet);
	warn_of_audit(&r);
	*status = session_exit_code(&r.session);
	if (*status) {
		SCOPED(drop_memory) char *text = exit_status_text(r.session.profile.exit_status);

		message("the command %s; the recording is complete", text);
	}
	SCOPED(drop_error) struct error *moved = r.writer ? output_check_name(&r.output) : NULL;
	if (moved) {
		notify(&warning_notifier, "%s", moved->message);
	} else if (!settings->quiet) {
		SCOPED(drop_memory) char *text = summary(&r);

		const struct series *series = &r.rotation.series;

		if (r.writer)
			message("%s in %s", text,
				strcmp(settings->output, "-") ? settings->output : "the pipe");
		else
			message("%s; wrote %s file%s as %s.TIMESTAMP", text,
				format_count(series->files).text, plural(series->files),
				series->stem);
	}
	return NULL;
}

struct error *cmd_record(int argc, char **argv, int *status)
{
	struct record_settings settings = { .output = "prof.data" };
	const struct option_group groups[] = {
		{ "Events", event_options, &settings.live },
		{ "Sampling and labels", what_options, &settings.live },
		{ "Samples", sample_options, &settings.live },
		{ "Target (default: COMMAND and its descendants)", who_options, &settings.live },
		{ "Output", record_options, &settings },
		{ "Leaving it running", rotate_options, &settings.rotation },
		{ "Sending to an OpenTelemetry server", forward_options, &settings.forward },
		{ 0 },
	};
	struct command_line line = {
		.usage =
			"[OPTIONS] [[--] COMMAND...]\n\nSamples a command or running processes, with whole stacks, into a file.",
		.groups = groups,
		.max_operands = OPERANDS_ARE_COMMAND
	};
	struct error *err = command_line_parse(&line, argc, argv);

	settings.live.command = line.operand_count ? line.operands : NULL;
	if (!err && !line.helped && !settings.live.command &&
	    !target_is_named(&settings.live.target))
		err = error_new(
			ERROR_USAGE,
			"nothing to record; name a command, as in 'prof record -- ./server', or a process with -p PID");
	if (!err && !line.helped)
		err = record(&settings, status);
	triggers_release(&settings.rotation.triggers);
	live_settings_release(&settings.live);
	return err;
}
