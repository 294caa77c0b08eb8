/* prof top as plain text: a table each interval, and one of totals at the end. */
#include "cmd/print/print.h"
#include "cmd/message.h"
#include "cmd/print/rate.h"
#include "cmd/print/tally.h"
#include "cmd/print/waits.h"
#include "cmd/top/monitor.h"
#include "lib/profile/audit.h"
#include "lib/query/caveats.h"
#include "lib/query/hints.h"

enum {
	INTERVAL_ROWS = 15
};

static uint64_t growth_since(uint64_t *before, uint64_t now)
{
	uint64_t growth = now - MIN(*before, now);

	*before = now;
	return growth;
}

/* An interval's header counts only what has happened since the table before it. */
static void count_from_last_table(struct monitor *m, struct section *section, uint32_t number)
{
	struct printed_counts *before = vec_at(&m->printed, number);
	struct profile_event *event = &section->viewed;
	uint64_t seen = growth_since(&before->seen, section->seen);

	section->seen = MAX(seen, section->slice.weight.samples);
	event->lost = growth_since(&before->lost, event->lost);
	event->coverage.cpu_ns = growth_since(&before->cpu_ns, event->coverage.cpu_ns);
	event->coverage.unsampled_ns =
		growth_since(&before->unsampled_ns, event->coverage.unsampled_ns);
	event->spans.unclosed = growth_since(&before->unclosed, event->spans.unclosed);
	event->spans.unopened = growth_since(&before->unopened, event->spans.unopened);
}

static void print_spans(struct monitor *m, const struct section_request *request,
			string_vec *caveats)
{
	SCOPED(tally_release) struct tally tally;

	tally_init(&tally, *request, NULL);
	if (caveats)
		caveats_of_spans(caveats, tally.section.event, &tally.section.slice, request->seen);
	else
		count_from_last_table(m, &tally.section, request->event);
	print_tally(stdout, &tally, terminal_width(STDOUT_FILENO), false);
}

/* `caveats` is NULL for an interval's table. For the final totals, it collects the warnings. */
static void print_event(struct monitor *m, const struct history_interval *interval, uint32_t event,
			string_vec *caveats)
{
	const struct section_request request = {
		.view = &m->settings->view,
		.profile = &m->session.profile,
		.symbolizer = &m->symbolizer,
		.aggregate = &interval->aggregate,
		.event = event,
		.seen = selection_seen(&m->selection, event),
		.for_people = true,
		.max_rows = caveats ? 0 : INTERVAL_ROWS,
	};

	if (m->session.profile.events.items[event].kind == PROFILE_SPAN) {
		print_spans(m, &request, caveats);
		return;
	}

	SCOPED(section_release) struct section section;

	section_init(&section, &request);
	if (!caveats)
		count_from_last_table(m, &section, event);
	print_section_header(stdout, &section);
	if (event_counts_hits(section.event))
		printf("# %s hits/s\n", format_rate(section.slice.weight.period,
						    interval->end_ns - interval->start_ns)
						.text);
	print_section_or_waits(stdout, &section, &request, terminal_width(STDOUT_FILENO));
	if (caveats)
		section_caveats(&section, caveats);
}

static void print_events(struct monitor *m, const struct history_interval *interval,
			 string_vec *caveats)
{
	const struct profile *profile = &m->session.profile;
	size_t printed = 0;

	for (uint32_t event = 0; event < profile->events.count; event++) {
		if (!selection_rules_want_event(&m->settings->view.rules,
						&profile->events.items[event]))
			continue;
		if (printed++)
			putchar('\n');
		print_event(m, interval, event, caveats);
	}
}

static struct error *print_interval(struct monitor *m)
{
	const struct history_interval *recent = &m->history.recent;

	struct short_text slowdown = format_slowdown(&m->session.profile.overhead);

	printf("# At %.1f s, the last %s; prof uses %.1f%% of a CPU%s%s\n",
	       (double)(recent->end_ns - m->history.total.start_ns) / NS_PER_S,
	       format_duration(recent->end_ns - recent->start_ns).text, m->own_cpu_percent,
	       *slowdown.text ? ", and slows the target by " : "", slowdown.text);
	print_events(m, recent, NULL);
	putchar('\n');
	return fflush(stdout) ? error_from_errno(errno, "cannot write to standard output") : NULL;
}

void top_print_totals(struct monitor *m, bool has_shown_notes)
{
	SCOPED(string_vec_release) string_vec caveats = { 0 };
	struct profile profile = m->session.profile;

	profile.start_ns = m->history.total.start_ns;
	puts("# Totals");
	print_run_header(stdout, &profile, terminal_width(STDOUT_FILENO));
	print_events(m, &m->history.total, &caveats);
	caveats_of_profile(&caveats, &profile);
	monitor_caveats(m, &caveats);
	hints_of_selection(&caveats, &m->selection, &m->settings->view.keys);
	vec_for(caveat, &caveats)
		if (!has_shown_notes || !string_vec_contains(&profile.notes, *caveat))
			notify(&warning_notifier, "%s", *caveat);
}

struct error *top_print(struct top_settings *settings, int *status)
{
	SCOPED(monitor_release) struct monitor m = { 0 };
	struct error *err = NULL;

	TRY(monitor_open(&m, settings, (struct launch_options){ 0 }, warning_notifier));
	TRY(monitor_start(&m));
	while (!err && !m.has_ended) {
		bool has_advanced = false;

		err = monitor_poll(&m, -1, &has_advanced);
		if (!err && has_advanced && !m.has_ended)
			err = print_interval(&m);
	}
	session_close(&m.session);
	if (err && err->errnum == EPIPE) {
		/* The pipe's reader, such as head, has exited. */
		error_free(err);
		clearerr(stdout);
		return NULL;
	}
	TRY(err);
	top_print_totals(&m, true);
	*status = session_exit_code(&m.session);
	return NULL;
}
