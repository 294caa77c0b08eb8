/* prof's own format, with only the selected samples and what they refer to. */
#include "lib/export/formats.h"
#include "lib/file/writer.h"
#include "lib/profile/copier.h"
#include "lib/profile/waits.h"

/* Views derive the samples of these events again, from the others. */
static bool is_derived(const struct profile_event *event)
{
	return event->kind == PROFILE_LOCK_HOLDER || event->kind == PROFILE_LOCK_HELD ||
	       event->kind == PROFILE_HEAP_LIVE || event->kind == PROFILE_HEAP_GROWTH;
}

/* `numbers` gets each event's index in the copy. */
static void copy_events(const struct export_job *job, struct profile *copy, id_vec *numbers)
{
	vec_for(event, &job->profile->events) {
		bool is_heap = profile_event_is_heap(event);
		struct profile_event own = *event;

		vec_push(numbers, copy->events.count);
		if (!profile_event_is_hidden(event) &&
		    !selection_rules_want_event(
			    job->rules,
			    is_heap ? profile_find_event(job->profile, PROFILE_HEAP_ALLOC) ?: event
				    : event))
			continue;
		own.name = xstrdup(event->name);
		own.unit_name = xstrdup(event->unit_name);
		own.format = xstrdup(event->format ?: "");
		/* The target's CPU time is known only for the whole recording. */
		if (job->rules->times.count || job->rules->conditions.count)
			own.coverage = (struct coverage){ 0 };
		profile_add_event(copy, own);
	}
}

static void describe(const struct export_job *job, struct profile *copy)
{
	const struct profile *source = job->profile;

	copy->target = xstrdup(source->target ?: "");
	copy->host = xstrdup(source->host ?: "");
	copy->kernel = xstrdup(source->kernel ?: "");
	copy->start_ns = source->start_ns;
	copy->end_ns = source->end_ns;
	if (job->rules->times.count && job->samples.count) {
		const struct timed_sample *first = job->samples.items;

		while (first < &vec_last(&job->samples) &&
		       is_derived(export_event(job, export_context(job, first->bucket)->event)))
			first++;
		copy->start_ns = first->time_ns;
		copy->end_ns = vec_last(&job->samples).time_ns;
	}
	copy->start_wall_ns = source->start_wall_ns
				      ? source->start_wall_ns + (copy->start_ns - source->start_ns)
				      : 0;
	copy->exit_status = source->exit_status;
	copy->lost_sideband = source->lost_sideband;
	copy->throttles = source->throttles;
	vec_for(note, &source->notes)
		profile_add_note(copy, *note);
	if (job->rules->times.count && profile_find_event(source, PROFILE_HEAP_LIVE))
		profile_add_note(
			copy,
			"this recording was cut with --time, so heap-live lacks the blocks that were allocated before it; use --time on the original instead");
}

static bool names_derived_event(const struct export_job *job)
{
	vec_for(event, &job->profile->events)
		if (is_derived(event) && !strcmp(event->name, job->rules->event))
			return true;
	return false;
}

static struct error *write_recording(struct export_job *job, FILE *out)
{
	SCOPED(profile_release) struct profile copy;
	SCOPED(drop_vec) id_vec numbers = { 0 };
	SCOPED(drop_writer) struct writer *writer = NULL;
	SCOPED(copier_release)
	struct table_copier copier = copier_of(&job->profile->tables, &copy.tables);

	profile_init(&copy);
	describe(job, &copy);
	copy_events(job, &copy, &numbers);
	if (job->rules->event && names_derived_event(job))
		return error_new(ERROR_USAGE,
				 "'%s' is derived from other events; leave out --only-event",
				 job->rules->event);
	TRY(writer_open(fileno(out), &copy, &writer));
	vec_for(timed, &job->samples) {
		const struct sample_context *context = export_context(job, timed->bucket);

		if (is_derived(export_event(job, context->event)))
			continue;

		struct sample sample = { .time_ns = timed->time_ns,
					 .period = timed->period,
					 .context = copier_copy_context(&copier, context),
					 .arguments = copier_copy_set(&copier, timed->arguments) };

		sample.context.event = *vec_at(&numbers, context->event);
		TRY(writer_sink(writer)->take(writer_sink(writer), &sample));
	}
	copy.finished = true;
	return writer_flush(writer);
}

const struct export_format recording_format = {
	.name = "prof",
	.suffixes = (const char *const[]){ ".data", NULL },
	.timed = true,
	.binary = true,
	.wants_cpu = true,
	.wants_arguments = true,
	.write = write_recording,
};
