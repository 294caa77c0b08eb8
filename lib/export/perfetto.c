/*
 * A timeline in the JSON trace format, which Perfetto and chrome://tracing read.
 *
 * Each thread has one track, whose slices must nest. Spans are the outermost. Inside them a sample
 * is drawn as its event's name and its stack, over the time before it that it stands for, and the
 * levels that it shares with the sample before are only lengthened. A span that would cut across
 * another gets a track of its own. Whatever has no length in time is an instant.
 *
 * Slices are pairs of begin and end events: with "X" events, a reader's rounding of microseconds
 * can make a child end after its parent. No pair may have one time, as a reader that sorts ends
 * before begins would leave it open.
 */
#include "lib/base/map.h"
#include "lib/base/units.h"
#include "lib/export/formats.h"
#include "lib/export/shape.h"
#include "lib/profile/json.h"

#include <inttypes.h>

#define STACK_CATEGORY "stack"
#define SPAN_CATEGORY "span"

/* Merged recordings may share ids, so each moves its own up by this, which is more than any. */
enum {
	IDS_PER_RECORDING = 10000000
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
	const struct timed_sample *last;	   /* of the open stack */
	uint64_t drawn_ns;			   /* nothing more may start before this */
};

/* A sample, at the time when its turn comes. */
struct item {
	uint64_t time_ns;
	const struct timed_sample *sample;
	bool is_span;
};

struct timeline {
	struct export_job *job;
	struct tables *tables;
	FILE *out;
	struct json json;
	struct shaper shaper;
	VEC(struct track) tracks;
	struct map track_by_thread;	     /* + 1 */
	const struct profile_event *counter; /* the one whose stacks are drawn, or NULL */
	struct map recordings;		     /* their positions + 1, by host and file */
	id_vec names;
};

static void timeline_release(struct timeline *t)
{
	json_release(&t->json);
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

static const struct context *context_of(const struct timeline *t, const struct timed_sample *sample)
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

/* Opens an event of the trace. */
static struct json *begin(struct timeline *t, const struct track *track, const char *phase,
			  const char *category, struct bytes name, uint64_t time_ns)
{
	struct json *json = &t->json;

	json_open(json, '{');
	buffer_printf(&json->text,
		      "\"ph\":\"%s\",\"cat\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u",
		      phase, category, track->pid, track->tid, time_ns / 1000,
		      (unsigned int)(time_ns % 1000));
	json->after_value = true;
	json_bytes(json_key(json, "name"), name);
	return json;
}

static void end(struct timeline *t)
{
	json_close(&t->json, '}');
	buffer_add_byte(&t->json.text, '\n');
	json_flush(&t->json, t->out);
}

static void add_set(struct timeline *t, const char *key, uint32_t set)
{
	if (!set)
		return;
	json_open(json_key(&t->json, key), '{');
	json_set_members(&t->json, t->tables, set);
	json_close(&t->json, '}');
}

static void add_labels(struct timeline *t, const struct context *context)
{
	add_set(t, "labels", context->labels);
	if (context->labels_state != LABELS_COMPLETE)
		json_string(json_key(&t->json, "labels_state"),
			    labels_state_name(context->labels_state));
}

static void add_details(struct timeline *t, const struct timed_sample *sample)
{
	const step_list *steps = shaper_stack(&t->shaper, sample->bucket);
	struct json *json = &t->json;

	json_open(json_key(json, "args"), '{');
	json_uint(json_key(json, "period"), sample->period);
	add_set(t, "arguments", sample->arguments);
	add_labels(t, context_of(t, sample));
	json_open(json_key(json, "stack"), '[');
	vec_for(step, steps)
		json_bytes(json, tables_string(t->tables, step->name));
	json_close(json, ']');
	json_close(json, '}');
}

static void draw_instant(struct timeline *t, const struct track *track,
			 const struct timed_sample *sample)
{
	const struct profile_event *event = event_of(t, sample);

	begin(t, track, "i", event->kind == EVENT_COUNTER ? "sample" : "marker",
	      bytes_of(event->name), sample->time_ns);
	json_string(json_key(&t->json, "s"), "t");
	add_details(t, sample);
	end(t);
}

/* Instants wait until the slices have caught up, which keeps a thread's events in time order. */
static void move_to(struct timeline *t, struct track *track, uint64_t time_ns)
{
	size_t done = 0;

	track->drawn_ns = time_ns;
	while (done < track->instants.count && track->instants.items[done]->time_ns <= time_ns)
		draw_instant(t, track, track->instants.items[done++]);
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
		struct json *json = begin(t, track, "E", STACK_CATEGORY,
					  tables_string(t->tables, level->name), track->drawn_ns);

		json_open(json_key(json, "args"), '{');
		json_uint(json_key(json, "samples"), level->weight.samples);
		json_uint(json_key(json, "period"), level->weight.period);
		json_close(json, '}');
		end(t);
	}
}

static void open_level(struct timeline *t, struct track *track, uint32_t name,
		       const struct context *context)
{
	begin(t, track, "B", STACK_CATEGORY, tables_string(t->tables, name), track->drawn_ns);
	if (!track->levels.count) {
		json_open(json_key(&t->json, "args"), '{');
		add_labels(t, context);
		json_close(&t->json, '}');
	}
	end(t);
	vec_push(&track->levels, (struct level){ .name = name });
}

/* Its label names the function, where one event has several. */
static struct bytes span_name(const struct timeline *t, const struct timed_sample *span)
{
	const struct value *name =
		values_find(tables_set(t->tables, context_of(t, span)->labels),
			    interner_find(&t->tables->strings, bytes_of("span")));

	return name && name->kind == VALUE_TEXT ? tables_string(t->tables, name->bits)
						: bytes_of(event_of(t, span)->name);
}

/* Ends the spans that end before `time_ns`. */
static void close_spans(struct timeline *t, struct track *track, uint64_t time_ns)
{
	while (track->spans.count && vec_last(&track->spans)->time_ns < time_ns) {
		const struct timed_sample *span = track->spans.items[--track->spans.count];

		close_levels(t, track, 0);
		move_to(t, track, span->time_ns);
		begin(t, track, "E", SPAN_CATEGORY, span_name(t, span), track->drawn_ns);
		end(t);
	}
}

static void draw_span_apart(struct timeline *t, const struct track *track, const struct item *item)
{
	struct bytes name = span_name(t, item->sample);
	uint64_t id = item->sample - t->job->samples.items + 1;

	json_hex(json_key(begin(t, track, "b", SPAN_CATEGORY, name, item->time_ns), "id"), id);
	add_details(t, item->sample);
	end(t);
	json_hex(json_key(begin(t, track, "e", SPAN_CATEGORY, name, item->sample->time_ns), "id"),
		 id);
	end(t);
}

static void draw_span(struct timeline *t, struct track *track, const struct item *item)
{
	close_spans(t, track, item->time_ns + 1);
	if (track->spans.count && vec_last(&track->spans)->time_ns < item->sample->time_ns) {
		draw_span_apart(t, track, item);
		return;
	}
	close_levels(t, track, 0);
	move_to(t, track, item->time_ns);
	begin(t, track, "B", SPAN_CATEGORY, span_name(t, item->sample), item->time_ns);
	add_details(t, item->sample);
	end(t);
	vec_push(&track->spans, item->sample);
}

/* The time that a sample stands for; 0 if it is to be an instant. */
static uint64_t length_of(const struct timeline *t, const struct timed_sample *sample)
{
	const struct profile_event *event = event_of(t, sample);

	if (event != t->counter && event->kind != EVENT_OFF_CPU)
		return 0;
	return event_is_time(event) ? sample->period : NS_PER_S / (event->sampling.frequency ?: 1);
}

/* Timers jitter, so a gap of less than half a sample is none. */
static bool follows_on(const struct timeline *t, const struct track *track,
		       const struct timed_sample *sample, uint64_t start_ns)
{
	return track->levels.count &&
	       start_ns - track->drawn_ns <=
		       MIN(length_of(t, sample), length_of(t, track->last)) / 2;
}

static size_t count_shared(const struct timeline *t, const struct track *track,
			   const struct context *context)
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

static void draw_stack(struct timeline *t, struct track *track, const struct timed_sample *sample)
{
	const struct context *context = context_of(t, sample);
	const step_list *steps = shaper_stack(&t->shaper, sample->bucket);
	uint64_t start_ns =
		sample->time_ns - MIN(length_of(t, sample), sample->time_ns - track->drawn_ns);

	t->names.count = 0;
	vec_push(&t->names, tables_add_text(t->tables, event_of(t, sample)->name));
	vec_for(step, steps)
		vec_push(&t->names, step->name);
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
		bool is_span = event->kind == EVENT_SPAN && event_is_time(event);
		uint64_t length_ns = is_span ? MIN(sample->period, sample->time_ns) : 0;

		vec_push(&items,
			 (struct item){ sample->time_ns - length_ns, sample, length_ns > 0 });
	}
	vec_sort(&items, compare_items);
	vec_for(item, &items)
		draw_item(t, item);
}

static void add_name(struct timeline *t, const struct track *track, const char *what)
{
	struct json *json = begin(t, track, "M", "__metadata", bytes_of(what), 0);
	SCOPED(buffer_release) struct buffer name = { 0 };

	buffer_add_text(&name, tables_text(t->tables, track->comm));
	if (t->recordings.count > 1 && track->host)
		buffer_printf(&name, " on %s", tables_text(t->tables, track->host));

	json_open(json_key(json, "args"), '{');
	json_bytes(json_key(json, "name"), buffer_bytes(&name));
	json_close(json, '}');
	end(t);
}

static void finish_track(struct timeline *t, struct track *track)
{
	close_spans(t, track, UINT64_MAX);
	close_levels(t, track, 0);
	move_to(t, track, UINT64_MAX);
	add_name(t, track, "thread_name");
	if (track->tid == track->pid)
		add_name(t, track, "process_name");
}

/* Two counters would claim the same time. A clock is best, and else one with a steady rate. */
static const struct profile_event *choose_counter(const struct export_job *job)
{
	const struct profile_event *steady = NULL;

	vec_for(index, &job->events) {
		const struct profile_event *event = export_event(job, *index);

		if (event->kind == EVENT_COUNTER && event_is_time(event))
			return event;
		if (event->kind == EVENT_COUNTER && event->sampling.frequency && !steady)
			steady = event;
	}
	return steady;
}

static struct error *write_perfetto(struct export_job *job, FILE *out)
{
	SCOPED(timeline_release)
	struct timeline t = { .job = job,
			      .tables = job->naming->tables,
			      .out = out,
			      .counter = choose_counter(job) };

	shaper_init(&t.shaper, job);
	json_open(&t.json, '{');
	json_open(json_key(&t.json, "traceEvents"), '[');
	draw_samples(&t);
	vec_for(track, &t.tracks)
		finish_track(&t, track);
	json_close(&t.json, ']');
	json_close(&t.json, '}');
	json_end_line(&t.json, out);
	return NULL;
}

const struct export_format perfetto_format = {
	.name = "perfetto",
	.suffixes = (const char *const[]){ ".perfetto", ".perfetto.json", ".trace.json", NULL },
	.timed = true,
	.wants_arguments = true,
	.write = write_perfetto,
};
