#include "lib/profile/piece.h"

#include "lib/base/units.h"

static void release_counts(struct profile *counts)
{
	vec_release(&counts->events);
	free(MOVE(counts->overhead.advice));
}

static void copy_counts(struct profile *to, const struct profile *run)
{
	release_counts(to);
	vec_for(event, &run->events)
		vec_push(&to->events, *event);
	to->exit_status = run->exit_status;
	to->lost_sideband = run->lost_sideband;
	to->throttles = run->throttles;
	to->recorder_stats = run->recorder_stats;
	to->overhead = run->overhead;
	to->overhead.advice = run->overhead.advice ? xstrdup(run->overhead.advice) : NULL;
}

void piece_begin(struct piece *piece, const struct profile *run, uint64_t start_ns)
{
	struct profile *shown = &piece->shown;

	copy_counts(&piece->before, run);
	shown->target = run->target;
	shown->host = run->host;
	shown->kernel = run->kernel;
	shown->run_start_ns = run->start_ns;
	shown->start_ns = start_ns;
	/* The wall clock may have been set since the run began. */
	shown->start_wall_ns = clock_wall_ns() - (clock_now_ns() - start_ns);
	piece_update(piece, run, start_ns, false);
}

static void subtract(uint64_t *count, uint64_t before)
{
	*count -= MIN(*count, before);
}

static void subtract_event(struct profile_event *event, const struct profile_event *before)
{
	subtract(&event->lost, before->lost);
	subtract(&event->skipped, before->skipped);
	subtract(&event->spans.unclosed, before->spans.unclosed);
	subtract(&event->spans.unopened, before->spans.unopened);
	subtract(&event->spans.unfollowed, before->spans.unfollowed);
	subtract(&event->spans.probe_ns, before->spans.probe_ns);
	subtract(&event->spans.inside_ns, before->spans.inside_ns);
	subtract(&event->coverage.cpu_ns, before->coverage.cpu_ns);
	subtract(&event->coverage.unsampled_ns, before->coverage.unsampled_ns);
}

void piece_update(struct piece *piece, const struct profile *run, uint64_t end_ns, bool is_finished)
{
	struct profile *shown = &piece->shown;
	const struct profile *before = &piece->before;
	struct work_stats *stats = &shown->recorder_stats;

	copy_counts(shown, run);
	shown->end_ns = MAX(end_ns, shown->start_ns);
	shown->finished = is_finished;
	for (size_t i = 0; i < before->events.count; i++)
		subtract_event(&shown->events.items[i], &before->events.items[i]);
	subtract(&shown->lost_sideband, before->lost_sideband);
	subtract(&shown->throttles, before->throttles);
	subtract(&stats->objects_opened, before->recorder_stats.objects_opened);
	subtract(&stats->objects_reused, before->recorder_stats.objects_reused);
	subtract(&stats->rule_hits, before->recorder_stats.rule_hits);
	subtract(&stats->rule_misses, before->recorder_stats.rule_misses);
	subtract(&shown->overhead.cpu_ns, before->overhead.cpu_ns);
	subtract(&shown->overhead.cost_ns, before->overhead.cost_ns);
}

void piece_release(struct piece *piece)
{
	release_counts(&piece->shown);
	release_counts(&piece->before);
}
