/* prof top on a terminal: it samples, and answers the browser's queries in between. */
#include "cmd/message.h"
#include "cmd/top/monitor.h"
#include "cmd/top/relay.h"
#include "cmd/tui/browser.h"
#include "cmd/tui/save.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/query/caveats.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

enum {
	LAST_OUTPUT_LINES = 10
};

struct live_browser {
	struct monitor monitor;
	struct browser *browser;
	struct query query;
	int output_fd;
	char *early_notice; /* a notice that arrived before the browser was opened */
	bool is_leaving;
};

static void live_browser_release(struct live_browser *l)
{
	monitor_release(&l->monitor);
	query_release(&l->query);
	drop_fd(&l->output_fd);
	free(l->early_notice);
}

static void show_notice(void *context, const char *text)
{
	struct live_browser *l = context;

	if (l->browser) {
		link_send_updates(browser_link(l->browser),
				  (struct ui_updates){ .notice = xstrdup(text) });
	} else {
		free(l->early_notice);
		l->early_notice = xstrdup(text);
	}
}

static struct dataset current_dataset(struct live_browser *l)
{
	struct monitor *m = &l->monitor;
	const struct history_interval *shown =
		history_shown(&m->history, l->query.since_start || m->has_ended);

	return (struct dataset){ &m->session.profile,
				 &m->settings->view,
				 &m->symbolizer,
				 &m->selection,
				 &shown->aggregate,
				 shown->start_ns,
				 shown->end_ns,
				 0,
				 NULL };
}

static bool asks_for_lines(const struct query *query)
{
	vec_for(filter, &query->filters)
		if (strstr(filter->key ?: filter->operand, "srcline"))
			return true;
	return strstr(query->keys, "srcline");
}

static void answer(struct live_browser *l)
{
	struct monitor *m = &l->monitor;

	history_freeze(&m->history, l->query.paused && !m->has_ended);
	if (asks_for_lines(&l->query))
		monitor_read_all_source(m);
	if (l->query.view == VIEW_SOURCE)
		monitor_read_source(m, l->query.focus.function);

	struct dataset dataset = current_dataset(l);
	struct reply *reply = query_answer(&l->query, &dataset);

	reply->summary.own_cpu_percent = m->own_cpu_percent;
	reply->summary.has_ended = m->has_ended;
	monitor_caveats(m, &reply->summary.warnings);
	link_send_updates(browser_link(l->browser), (struct ui_updates){ .reply = reply });
}

static void save(struct live_browser *l, const char *path)
{
	struct dataset dataset = current_dataset(l);
	const struct notifier notifier = { show_notice, l };
	uint64_t samples = 0;
	SCOPED(drop_memory) char *quoted = text_for_shell(path);
	SCOPED(drop_error) struct error *err = query_save(&l->query, &dataset, path, &samples);

	if (err)
		notify(&notifier, "not saved as '%s': %s; press w and give another name", path,
		       err->message);
	else
		notify(&notifier, "saved %s sample%s; open them with: prof report -i %s",
		       format_count(samples).text, plural(samples), quoted);
}

static void handle_commands(struct live_browser *l, bool has_advanced)
{
	SCOPED(ui_commands_release)
	struct ui_commands commands = link_receive_commands(browser_link(l->browser));
	bool is_asked = commands.query.serial;

	l->is_leaving |= commands.quit;
	if (is_asked) {
		query_release(&l->query);
		l->query = query_copy(&commands.query);
	}
	if (commands.save_path)
		save(l, commands.save_path);
	if (commands.reset && !l->monitor.has_ended)
		history_reset(&l->monitor.history, clock_now_ns());
	if (!l->is_leaving && l->query.serial && (is_asked || has_advanced))
		answer(l);
}

static void announce_end(struct live_browser *l)
{
	int status = l->monitor.session.profile.exit_status;
	SCOPED(drop_memory) char *text = status == NO_EXIT_STATUS ? NULL : exit_status_text(status);

	notify(&(struct notifier){ show_notice, l }, "the %s %s; these are the totals, and q quits",
	       text ? "command" : "target", text ?: "has ended");
}

/* After the target has exited, keeps answering queries about the totals until the user quits. */
static void browse_totals(struct live_browser *l)
{
	struct session *session = &l->monitor.session;
	struct pollfd fds[] = { { browser_link(l->browser)->commands_fd, POLLIN, 0 },
				{ session->signal_fd, POLLIN, 0 } };
	struct signalfd_siginfo info;

	session_close(session);
	announce_end(l);
	while (!l->is_leaving) {
		poll(fds, ARRAY_SIZE(fds), -1);
		while (read(session->signal_fd, &info, sizeof(info)) == sizeof(info))
			l->is_leaving |= info.ssi_signo != SIGCHLD;
		handle_commands(l, false);
	}
}

static struct error *run(struct live_browser *l)
{
	struct monitor *m = &l->monitor;

	link_send_updates(browser_link(l->browser),
			  (struct ui_updates){ .notice = MOVE(l->early_notice) });
	while (!m->has_ended && !l->is_leaving) {
		bool has_advanced = false;

		TRY(monitor_poll(m, browser_link(l->browser)->commands_fd, &has_advanced));
		l->is_leaving = m->session.signal;
		handle_commands(l, has_advanced);
	}
	if (!l->is_leaving && !m->settings->live.duration_ns)
		browse_totals(l);
	return NULL;
}

/*
 * The browser owns the terminal, so the command's standard streams are redirected: input from
 * /dev/null, and output to the relay. A stream that is not the terminal is left alone.
 */
static struct error *open_monitor(struct live_browser *l, struct top_settings *settings)
{
	struct launch_options streams = { 0 };
	SCOPED(drop_fd) int write_end = -1, nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (settings->live.command) {
		TRY(relay_start(&write_end, &l->output_fd));
		streams.input_fd = isatty(STDIN_FILENO) ? MAX(nothing, 0) : 0;
		streams.output_fd = write_end;
		streams.error_fd = isatty(STDERR_FILENO) ? write_end : 0;
	}
	return monitor_open(&l->monitor, settings, streams, (struct notifier){ show_notice, l });
}

static void print_last_output(const string_vec *lines)
{
	size_t first = lines->count - MIN(lines->count, LAST_OUTPUT_LINES);

	if (first)
		message("the command's output ended with:");
	for (size_t i = first; i < lines->count; i++) {
		SCOPED(buffer_release) struct buffer line = { 0 };

		text_escape(&line, bytes_of(lines->items[i]));
		puts(buffer_text(&line));
	}
}

static bool only_times_calls(const event_specs *specs)
{
	bool times_calls = false;

	vec_for(spec, specs) {
		if (spec->use == USE_SAMPLE)
			return false;
		times_calls |= spec_times_calls(specs, spec);
	}
	return times_calls;
}

struct error *top_browse(struct top_settings *settings, int *status)
{
	SCOPED(live_browser_release)
	struct live_browser l = { .monitor.starts_quickly = true, .output_fd = -1 };
	SCOPED(string_vec_release) string_vec output = { 0 };

	TRY(open_monitor(&l, settings));
	TRY(browser_open(&(struct browser_options){ .view = &settings->view,
						    .is_live = true,
						    .output_fd = MAX(l.output_fd, 0),
						    .opens_tally = only_times_calls(
							    &settings->live.events) },
			 &l.browser));

	struct error *err = monitor_start(&l.monitor) ?: run(&l);

	/* Remove the probes first: closing the browser blocks if the terminal accepts no output. */
	session_close(&l.monitor.session);
	if (l.output_fd >= 0)
		relay_await_end(l.output_fd);
	browser_close(MOVE(l.browser), &output);
	*status = l.monitor.session.signal ? 0 : session_exit_code(&l.monitor.session);
	if (!isatty(STDOUT_FILENO)) /* the terminal has hung up */
		return err;
	print_last_output(&output);
	if (!err && !l.is_leaving)
		top_print_totals(&l.monitor, false);
	return err;
}
