/*
 * Writes a timeline in the JSON trace format, which Perfetto and chrome://tracing read.
 *
 * Each thread has one track, whose slices must nest. Spans are the outermost slices. Inside them, a
 * sample is drawn as nested slices ("levels"): its event's name, and then each frame of its stack.
 * They cover the sample's period, ending at its timestamp. Levels that a sample shares with the
 * previous one are extended, not reopened. A span that would partly overlap another, or is nested
 * too deep, gets a track of its own. A sample without a duration is an instant event.
 */
#include "lib/base/map.h"
#include "lib/base/units.h"
#include "lib/export/formats.h"
#include "lib/export/perfetto_events.h"

/*
 * Merged recordings may use the same pids and tids, so each adds its own multiple of this, which is
 * above any real pid.
 */
enum {
	IDS_PER_RECORDING = 10000000
};

/* Perfetto drops slices that are nested deeper than this. Spans may use half of the depth. */
enum {
	MAX_SLICE_DEPTH = 512,
	MAX_SPAN_DEPTH = MAX_SLICE_DEPTH / 2,
};

struct level {
	uint32_t name;
	struct weight weight;
};

struct track {
	uint32_t pid, tid, comm, host;
	VEC(const struct timed_sample *) spans;	   /* those that are open */
	VEC(const struct timed_sample *) instants; /* yet to be written */
	VEC(struct level) levels;		   /* the open stack */
	const struct timed_sample *last;	   /* the latest sample of the open stack */
	uint64_t drawn_ns;			   /* nothing more may start before this */
};

/* A sample and the time at which it is drawn: a span's start, or any other sample's timestamp. */
struct item {
	uint64_t time_ns;
	const struct timed_sample *sample;
	bool is_span;
};

struct timeline {
	struct export_job *job;
	struct tables *tables;
	struct shaper shaper;
	struct perfetto_writer writer;
	VEC(struct track) tracks;
	struct map track_by_thread;	     /* + 1 */
	const struct profile_event *counter; /* the one whose stacks are drawn, or NULL */
	struct map recordings;		     /* index + 1 of each, by host and file */
	id_vec names;
};

static void timeline_release(struct timeline *t)
{
	shaper_release(&t->shaper);
	vec_for(track, &t->tracks) {
		vec_release(&track->spans);
		vec_release(&track->instants);
		vec_release(&track->levels);
	}
	vec_release(&t->tracks);
	map_release(&t->track_by_thread);
	map_release(&t->recordings);
	vec_release(&t->names);
}

static const struct sample_context *context_of(const struct timeline *t,
					       const struct timed_sample *sample)
{
	return export_context(t->job, sample->bucket);
}

static const struct profile_event *event_of(const struct timeline *t,
					    const struct timed_sample *sample)
{
	return export_event(t->job, context_of(t, sample)->event);
}

static uint32_t first_id_of(struct timeline *t, const struct thread_name *thread)
{
	uint64_t key = pair_key(thread->host, thread->file);

	if (!map_get(&t->recordings, key))
		map_put(&t->recordings, key, t->recordings.count + 1);
	return (map_get(&t->recordings, key) - 1) % (INT32_MAX / IDS_PER_RECORDING) *
	       IDS_PER_RECORDING;
}

static struct track *track_of(struct timeline *t, const struct timed_sample *sample)
{
	const struct thread_name *thread = tables_thread(t->tables, context_of(t, sample)->thread);
	uint32_t pid = first_id_of(t, thread) + thread->pid,
		 tid = first_id_of(t, thread) + thread->tid;
	uint64_t key = pair_key(pid, tid);

	if (!map_get(&t->track_by_thread, key)) {
		vec_push(&t->tracks,
			 (struct track){ .pid = pid, .tid = tid, .host = thread->host });
		map_put(&t->track_by_thread, key, t->tracks.count);
	}

	struct track *track = &t->tracks.items[map_get(&t->track_by_thread, key) - 1];

	track->comm = thread->comm;
	return track;
}

static struct perfetto_point point_at(const struct track *track, uint64_t time_ns)
{
	return (struct perfetto_point){ track->pid, track->tid, time_ns };
}

/*
 * Advances the track to `time_ns`, and writes the queued instants up to that time. Queueing them
 * keeps a thread's events in time order.
 */
static void move_to(struct timeline *t, struct track *track, uint64_t time_ns)
{
	size_t done = 0;

	track->drawn_ns = time_ns;
	while (done < track->instants.count && track->instants.items[done]->time_ns <= time_ns) {
		const struct timed_sample *instant = track->instants.items[done++];

		perfetto_add_instant(&t->writer, point_at(track, instant->time_ns), instant);
	}
	if (!done)
		return;
	track->instants.count -= done;
	memmove(track->instants.items, track->instants.items + done,
		track->instants.count * sizeof(*track->instants.items));
}

static void close_levels(struct timeline *t, struct track *track, size_t kept)
{
	while (track->levels.count > kept) {
		const struct level *level = &track->levels.items[--track->levels.count];

		perfetto_end_level(&t->writer, point_at(track, track->drawn_ns), level->name,
				   level->weight);
	}
}

static void open_level(struct timeline *t, struct track *track, uint32_t name,
		       const struct sample_context *context)
{
	perfetto_begin_level(&t->writer, point_at(track, track->drawn_ns), name,
			     track->levels.count ? NULL : context);
	vec_push(&track->levels, (struct level){ .name = name });
}

/* Ends the spans that end before `time_ns`. */
static void close_spans(struct timeline *t, struct track *track, uint64_t time_ns)
{
	while (track->spans.count && vec_last(&track->spans)->time_ns < time_ns) {
		const struct timed_sample *span = track->spans.items[--track->spans.count];

		close_levels(t, track, 0);
		move_to(t, track, span->time_ns);
		perfetto_end_span(&t->writer, point_at(track, span->time_ns), span);
	}
}

static void draw_span(struct timeline *t, struct track *track, const struct item *item)
{
	close_spans(t, track, item->time_ns + 1);
	if (track->spans.count == MAX_SPAN_DEPTH ||
	    (track->spans.count && vec_last(&track->spans)->time_ns < item->sample->time_ns)) {
		perfetto_add_span_apart(&t->writer, point_at(track, item->time_ns), item->sample);
		return;
	}
	close_levels(t, track, 0);
	move_to(t, track, item->time_ns);
	perfetto_begin_span(&t->writer, point_at(track, item->time_ns), item->sample);
	vec_push(&track->spans, item->sample);
}

/* The time that a sample stands for; 0 if it is to be an instant. */
static uint64_t length_of(const struct timeline *t, const struct timed_sample *sample)
{
	const struct profile_event *event = event_of(t, sample);

	if (event != t->counter && event->kind != PROFILE_OFF_CPU)
		return 0;
	return event_is_time(event) ? sample->period : NS_PER_S / (event->sampling.frequency ?: 1);
}

/*
 * Whether the sample continues the open stack. Timers jitter, so a gap of up to half a sample's
 * length is ignored.
 */
static bool follows_on(const struct timeline *t, const struct track *track,
		       const struct timed_sample *sample, uint64_t start_ns)
{
	return track->levels.count &&
	       start_ns - track->drawn_ns <=
		       MIN(length_of(t, sample), length_of(t, track->last)) / 2;
}

static size_t count_shared(const struct timeline *t, const struct track *track,
			   const struct sample_context *context)
{
	size_t shared = 0;

	if (!track->levels.count || context->labels != context_of(t, track->last)->labels ||
	    context->labels_state != context_of(t, track->last)->labels_state)
		return 0;
	while (shared < MIN(track->levels.count, t->names.count) &&
	       track->levels.items[shared].name == t->names.items[shared])
		shared++;
	return shared;
}

/* Limits the stack's depth, leaving one level for the event's name and one for an instant. */
static const shown_stack *stack_to_draw(struct timeline *t, const struct track *track,
					uint32_t bucket)
{
	t->shaper.max_depth = MAX_SLICE_DEPTH - track->spans.count - 2;

	const shown_stack *stack = shaper_stack(&t->shaper, bucket);

	t->shaper.max_depth = 0; /* the stacks in the arguments of instants stay whole */
	return stack;
}

static void draw_stack(struct timeline *t, struct track *track, const struct timed_sample *sample)
{
	const struct sample_context *context = context_of(t, sample);
	const shown_stack *stack = stack_to_draw(t, track, sample->bucket);
	uint64_t start_ns =
		sample->time_ns - MIN(length_of(t, sample), sample->time_ns - track->drawn_ns);

	t->names.count = 0;
	vec_push(&t->names, tables_add_text(t->tables, event_of(t, sample)->name));
	vec_for(shown, stack)
		vec_push(&t->names, shown->name);
	if (!follows_on(t, track, sample, start_ns)) {
		close_levels(t, track, 0);
		move_to(t, track, start_ns);
	}
	close_levels(t, track, count_shared(t, track, context));
	while (track->levels.count < t->names.count)
		open_level(t, track, t->names.items[track->levels.count], context);
	vec_for(level, &track->levels)
		weight_add(&level->weight, (struct weight){ 1, sample->period });
	move_to(t, track, sample->time_ns);
	track->last = sample;
}

/* Of spans that start together, the longest must open first. */
static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns)
		       ?: COMPARE(a->is_span, b->is_span)
		       ?: a->is_span ? COMPARE(b->sample, a->sample)
				     : COMPARE(a->sample, b->sample);
}

static void draw_item(struct timeline *t, const struct item *item)
{
	struct track *track = track_of(t, item->sample);

	if (item->is_span) {
		draw_span(t, track, item);
		return;
	}
	close_spans(t, track, item->time_ns);
	if (length_of(t, item->sample) && item->time_ns > track->drawn_ns)
		draw_stack(t, track, item->sample);
	else
		vec_push(&track->instants, item->sample);
}

static void draw_samples(struct timeline *t)
{
	SCOPED(drop_vec) VEC(struct item) items = { 0 };

	vec_for(sample, &t->job->samples) {
		const struct profile_event *event = event_of(t, sample);
		bool is_span = event->kind == PROFILE_SPAN && event_is_time(event);
		uint64_t length_ns = is_span ? MIN(sample->period, sample->time_ns) : 0;

		vec_push(&items,
			 (struct item){ sample->time_ns - length_ns, sample, length_ns > 0 });
	}
	vec_sort(&items, compare_items);
	vec_for(item, &items)
		draw_item(t, item);
}

static void finish_track(struct timeline *t, struct track *track)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	close_spans(t, track, UINT64_MAX);
	close_levels(t, track, 0);
	move_to(t, track, UINT64_MAX);
	buffer_add_text(&name, tables_text(t->tables, track->comm));
	if (t->recordings.count > 1 && track->host)
		buffer_printf(&name, " on %s", tables_text(t->tables, track->host));
	perfetto_name_thread(&t->writer, track->pid, track->tid, buffer_bytes(&name));
}

/*
 * Chooses the one sampled event to draw as slices, since two would overlap in time. Prefers a
 * clock, and then an event sampled at a fixed frequency.
 */
static const struct profile_event *choose_counter(const struct export_job *job)
{
	const struct profile_event *steady = NULL;

	vec_for(index, &job->events) {
		const struct profile_event *event = export_event(job, *index);

		if (event->kind == PROFILE_COUNTER && event_is_time(event))
			return event;
		if (event->kind == PROFILE_COUNTER && event->sampling.frequency && !steady)
			steady = event;
	}
	return steady;
}

static struct error *write_perfetto(struct export_job *job, FILE *out)
{
	SCOPED(timeline_release)
	struct timeline t = { .job = job,
			      .tables = job->symbolizer->tables,
			      .counter = choose_counter(job) };

	shaper_init(&t.shaper, job);
	perfetto_start(&t.writer, &t.shaper, out);
	draw_samples(&t);
	vec_for(track, &t.tracks)
		finish_track(&t, track);
	perfetto_finish(&t.writer);
	if (t.shaper.was_too_deep)
		vec_push(
			&job->caveats,
			xasprintf(
				"Perfetto shows slices only %d deep, so deeper stacks keep only their innermost frames; the other formats keep them whole",
				MAX_SLICE_DEPTH));
	return NULL;
}

const struct export_format perfetto_format = {
	.name = "perfetto",
	.suffixes = (const char *const[]){ ".perfetto", ".perfetto.json", ".trace.json", NULL },
	.timed = true,
	.wants_arguments = true,
	.write = write_perfetto,
};
