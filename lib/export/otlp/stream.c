#include "lib/export/otlp/stream.h"

#include "lib/export/formats.h"
#include "lib/export/otlp/compact.h"
#include "lib/export/otlp/message.h"

/* These bound the memory of a batch, and keep its requests far under a Collector's 20 MB. */
enum {
	FULL_BATCH_SAMPLES = 50000,
	FULL_BATCH_MEMORY = 8 << 20,
};

/*
 * Never read source lines: debug files can take seconds to load, and the server can add lines
 * itself from the build IDs.
 */
static bool never_read_source(struct symbolizer *symbolizer UNUSED, struct object *object UNUSED)
{
	return false;
}

static struct otlp_batch *batch_new(const struct otlp_stream_options *options)
{
	static const key_list no_keys;
	struct otlp_batch *b = xcalloc(1, sizeof(*b));

	tables_init(&b->profile.tables);
	b->copier = copier_of(&options->profile->tables, &b->profile.tables);
	symbolizer_init(&b->symbolizer, &b->profile.tables, options->objects);
	b->symbolizer.may_read_debug_info = never_read_source;
	b->job = (struct export_job){ .format = &otlp_format,
				      .view.keys = &no_keys,
				      .profile = &b->profile,
				      .symbolizer = &b->symbolizer,
				      .version = options->version };
	export_init(&b->job);
	return b;
}

static void batch_free(struct otlp_batch *b)
{
	export_release(&b->job);
	symbolizer_release(&b->symbolizer);
	copier_release(&b->copier);
	tables_release(&b->profile.tables);
	vec_release(&b->profile.events);
	free(b);
}

static void describe_batch(struct otlp_stream *s, struct profile *batch, uint64_t end_ns)
{
	const struct profile *run = s->options.profile;

	batch->host = run->host;
	batch->start_ns = s->sent_until_ns ?: run->start_ns;
	batch->start_wall_ns = run->start_wall_ns + (batch->start_ns - run->start_ns);
	batch->end_ns = s->sent_until_ns = MAX(end_ns, batch->start_ns);
	vec_for(event, &run->events) {
		uint64_t *before = vec_at(&s->lost_before, batch->events.count);

		vec_push(&batch->events, *event);
		vec_last(&batch->events).lost -= *before;
		*before = event->lost;
	}
}

/*
 * Each profile is a request of its own. Pyroscope may store some profiles of a request and answer
 * 429 for another, and sending that request again would count those twice.
 */
static void send_batch(struct otlp_stream *s)
{
	struct otlp_batch *b = MOVE(s->batch);
	bool is_compact = s->options.content.detail == OTLP_DETAIL_COMPACT;
	bool has_warned = s->series.warning;
	struct otlp_plan plan;

	export_settle(&b->job);
	/* Samples arrive with a delay, so the batch ends just after its last sample, not now. */
	describe_batch(s, &b->profile, vec_last(&b->job.samples).time_ns + 1);
	if (is_compact)
		otlp_compact(&b->job, &s->resource, &s->series);
	if (s->series.warning && !has_warned && s->options.notifier)
		notify(s->options.notifier, "%s", s->series.warning);
	otlp_plan_init(&plan, &b->job, is_compact);
	vec_for(profile, &plan.profiles) {
		struct buffer request = { 0 };

		otlp_encode(&request, &plan, profile, 1, &s->resource);
		otlp_sender_add(s->sender, &request, s->batches_sent,
				profile->end - profile->first);
	}
	s->batches_sent++;
	otlp_plan_release(&plan);
	batch_free(b);
}

static struct error *stream_take(struct sample_sink *sink, const struct sample *sample)
{
	struct otlp_stream *s = CONTAINER_OF(sink, struct otlp_stream, sink);
	uint32_t generation = s->options.profile->tables.generation;

	/* The tables were reset, so the ids that the batch's copier has cached are invalid. */
	if (s->batch && s->generation != generation)
		copier_release(&s->batch->copier);
	s->generation = generation;
	s->batch = s->batch ?: batch_new(&s->options);

	struct otlp_batch *b = s->batch;
	struct sample copy = { .time_ns = sample->time_ns,
			       .period = sample->period,
			       .context = copier_copy_context(&b->copier, &sample->context) };

	TRY(b->job.sink.take(&b->job.sink, &copy));
	if (b->job.samples.count >= FULL_BATCH_SAMPLES ||
	    tables_memory(&b->profile.tables) >= FULL_BATCH_MEMORY)
		send_batch(s);
	return NULL;
}

struct error *otlp_stream_open(struct otlp_stream *s, const struct otlp_stream_options *options)
{
	s->sink.take = stream_take;
	s->options = *options;
	s->series = series_limiter_of(options->content.max_series);
	TRY(otlp_endpoint_read(&s->endpoint, options->url));
	TRY(otlp_resource_read(&s->resource, options->program));
	return otlp_sender_open(&s->endpoint, &s->sender);
}

void otlp_stream_advance(struct otlp_stream *s, uint64_t now_ns)
{
	const struct profile *run = s->options.profile;

	if (!run->finished &&
	    now_ns - (s->interval_start_ns ?: run->start_ns) < s->options.interval_ns)
		return;
	s->interval_start_ns = now_ns;
	if (s->batch)
		send_batch(s);
}

void otlp_stream_release(struct otlp_stream *s)
{
	if (s->batch)
		batch_free(MOVE(s->batch));
	otlp_sender_free(MOVE(s->sender));
	series_limiter_release(&s->series);
	otlp_pairs_release(&s->resource);
	otlp_endpoint_release(&s->endpoint);
	vec_release(&s->lost_before);
}
