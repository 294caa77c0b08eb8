/* The lines above a table. */
#include "cmd/print/print.h"
#include "lib/base/date.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/profile/audit.h"
#include "lib/query/caveats.h"

enum {
	LONGEST_TARGET = 200,
	ROOM_AFTER_TARGET = 14
};

void print_run_header(FILE *out, const struct profile *profile, size_t width)
{
	SCOPED(buffer_release) struct buffer target = { 0 }, line = { 0 };

	text_escape(&target, bytes_of(profile->target ?: ""));
	text_fit(&line, buffer_text(&target),
		 width > 2 * (size_t)ROOM_AFTER_TARGET ? width - ROOM_AFTER_TARGET
						       : LONGEST_TARGET);
	fprintf(out, "# %s, for %s\n", buffer_text(&line),
		format_duration(profile->end_ns - MIN(profile->start_ns, profile->end_ns)).text);
	if (profile->start_wall_ns)
		fprintf(out, "# It started at %s.\n", format_date(profile->start_wall_ns, 0).text);
	if (profile->exit_status != NO_EXIT_STATUS && profile->exit_status) {
		SCOPED(drop_memory) char *text = exit_status_text(profile->exit_status);

		fprintf(out, "# The command %s.\n", text);
	}

	struct short_text slowdown = format_slowdown(&profile->overhead);
	if (*slowdown.text)
		fprintf(out, "# The target used %s of CPU time. prof slowed it by %s.\n",
			format_duration(profile->overhead.cpu_ns).text, slowdown.text);
}

static void add_rate(struct buffer *line, const struct profile_event *event)
{
	if (event->sampling.frequency) {
		buffer_printf(line, " at %s Hz", format_count(event->sampling.frequency).text);
	} else if (event->sampling.period > 1) {
		/* The period of a probe or a tracepoint counts hits, whatever they weigh. */
		SCOPED(drop_memory)
		char *period =
			event->kind == PROFILE_COUNTER || profile_event_is_heap(event)
				? format_period(event, event->sampling.period)
				: xasprintf("%s hits", format_count(event->sampling.period).text);
		buffer_printf(line, " every %s", period);
	}
	if (event->user_only)
		buffer_add_text(line, ", user code only");
}

static void add_unsampled(struct buffer *line, const struct coverage *coverage)
{
	buffer_printf(line, ", %s unsampled",
		      coverage->unsampled_ns ? format_duration(coverage->unsampled_ns).text : "0");
	if (coverage->unsampled_ns)
		buffer_printf(line, " (%s)",
			      format_share(coverage->unsampled_ns, coverage->cpu_ns).text);
}

void print_section_header(FILE *out, const struct section *s)
{
	SCOPED(buffer_release) struct buffer line = { 0 };
	SCOPED(drop_memory) char *period = format_period(s->event, s->slice.weight.period);
	uint64_t samples = s->slice.weight.samples, lost = s->event->lost;

	text_escape(&line, bytes_of(s->event->name));
	add_rate(&line, s->event);
	buffer_printf(&line, ": %s", format_count(samples).text);
	if (samples != s->seen)
		buffer_printf(&line, " of %s", format_count(s->seen).text);
	buffer_printf(&line, " sample%s", plural(s->seen));
	if (profile_event_is_heap(s->event))
		buffer_printf(&line, " (%s%s, +/- %s)",
			      s->event->lost && s->event->kind == PROFILE_HEAP_LIVE ? "at most "
										    : "",
			      period, format_size(heap_margin(s->event, MAX(samples, 1))).text);
	else if (s->slice.weight.period != samples)
		buffer_printf(&line, " (%s%s)", period,
			      period_is_estimate(s->event) ? ", estimated" : "");
	if (s->slice.by_stack_end[STACK_DROPPED] && s->event->kind != PROFILE_COUNTER)
		buffer_printf(
			&line, ", %s of the hits have a stack",
			format_share(samples - s->slice.by_stack_end[STACK_DROPPED], samples).text);
	else if (samples > s->slice.by_stack_end[STACK_NOT_RECORDED])
		buffer_printf(&line, ", %s whole stacks",
			      format_share(s->slice.by_stack_end[STACK_COMPLETE], samples).text);
	buffer_printf(&line, ", %s lost", format_count(lost).text);
	if (lost)
		buffer_printf(&line, " (%s)", format_share(lost, lost + s->seen).text);
	if (s->event->coverage.cpu_ns)
		add_unsampled(&line, &s->event->coverage);
	fprintf(out, "# %s\n", buffer_text(&line));
	if (samples && samples != s->seen && s->whole == s->slice.weight.period)
		fprintf(out,
			"# Percentages are of the samples that the filters keep, not of all as in perf.\n");
}
