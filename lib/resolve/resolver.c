#include "lib/resolve/resolver.h"

#include "lib/label/spans.h"
#include "lib/profile/fieldset.h"
#include "lib/resolve/hits.h"

struct resolver {
	struct record_sink input;
	struct resolver_options options;
	struct tracer tracer;
	struct hits hits;
	struct spans spans;
	field_list labels; /* of the current sample, in order of precedence */
};

static const struct event *live_event(const struct resolver *r, const struct record *record)
{
	return r->options.events ? &r->options.events->events.items[record->layout->event] : NULL;
}

static const field_list *decode_marker(struct resolver *r, const struct record *record,
				       const struct thread *thread)
{
	const struct fetch_plan *plan =
		&live_event(r, record)->sources.items[record->layout->source].plan;

	return hits_decode(&r->hits, plan, record->sample.raw, thread->process->space);
}

static void take_span_hit(struct resolver *r, const struct record *record,
			  const struct thread *thread)
{
	const struct event *event = live_event(r, record);
	const struct field name = { .key = bytes_of("span"),
				    .kind = VALUE_TEXT,
				    .text = bytes_of(event->name) };

	if (event->named_arguments)
		spans_hit(&r->spans, record, event, decode_marker(r, record, thread)->items,
			  event->named_arguments);
	else
		spans_hit(&r->spans, record, event, &name, 1);
}

static struct unwound trace(struct resolver *r, struct thread *thread, const struct record *record,
			    struct sample *sample)
{
	const struct event *event = live_event(r, record);

	if (!event || !event_keeps_every_hit(event) ||
	    event->sampling.call_graph != CALL_GRAPH_DWARF)
		return tracer_trace(&r->tracer, thread, record, sample);

	const struct record *stack = hits_take_stack(&r->hits, record);
	struct unwound unwound = tracer_trace(&r->tracer, thread, stack ?: record, sample);

	if (!stack)
		sample->context.stack_end = STACK_DROPPED;
	return unwound;
}

static void add_arguments(struct resolver *r, const struct record *record,
			  const struct thread *thread, struct sample *sample)
{
	struct profile *profile = r->options.tracing.profile;
	const struct event *event = live_event(r, record);
	const char *format = profile->events.items[record->layout->event].format;

	if (format && *format)
		sample->payload = record->sample.raw;
	if (!event || event->kind != EVENT_MARKER)
		return;

	const field_list *arguments = decode_marker(r, record, thread);

	sample->arguments = fieldset_add_arguments(&profile->tables, arguments);
	for (size_t i = 0; i < event->named_arguments; i++) {
		vec_push(&r->labels, arguments->items[i]);
		if (arguments->items[i].kind == VALUE_NULL &&
		    arguments->items[i].bits == FIELD_UNREADABLE)
			sample->context.labels_state = LABELS_UNREAD;
	}
}

static struct error *resolve_sample(struct resolver *r, const struct record *record,
				    struct thread *thread)
{
	struct sample sample = {
		.time_ns = record->time_ns,
		.period = record->sample.period,
		.context = { .event = record->layout->event, .cpu = record->cpu },
	};

	r->labels.count = 0;
	trace(r, thread, record, &sample);
	add_arguments(r, record, thread, &sample);
	if (!spans_read(&r->spans, record->tid, &r->labels))
		sample.context.labels_state = LABELS_UNREAD;
	vec_for(label, &r->options.given_labels)
		vec_push(&r->labels, *label);
	fieldset_add_labels(&r->options.tracing.profile->tables, &r->labels, &sample.context);
	return r->options.sink->take(r->options.sink, &sample);
}

static struct error *take_sample(struct resolver *r, const struct record *record)
{
	if (record->layout->role == ROLE_STACK) {
		hits_keep_stack(&r->hits, record);
		return NULL;
	}

	struct thread *thread = machine_thread(&r->tracer.threads, record->pid, record->tid);
	const struct event *event = live_event(r, record);

	if (!event || event->use == USE_SAMPLE)
		return resolve_sample(r, record, thread);
	take_span_hit(r, record, thread);
	return NULL;
}

static struct error *resolver_take(struct record_sink *input, const struct record *record)
{
	struct resolver *r = CONTAINER_OF(input, struct resolver, input);

	if (record->kind == RECORD_SAMPLE)
		return take_sample(r, record);
	if (record->kind == RECORD_LOST && record->layout && record->layout->role != ROLE_STACK)
		hits_drop_stacks(&r->hits);
	spans_apply(&r->spans, record);
	tracer_apply(&r->tracer, record);
	return NULL;
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *r = xcalloc(1, sizeof(*r));

	r->input.take = resolver_take;
	r->options = *options;
	tracer_init(&r->tracer, &options->tracing);
	if (options->events)
		vec_for(event, &options->events->events)
			r->spans.count = MAX(r->spans.count, event->span);
	return r;
}

void resolver_free(struct resolver *r)
{
	if (!r)
		return;
	tracer_release(&r->tracer);
	hits_release(&r->hits);
	spans_release(&r->spans);
	vec_release(&r->labels);
	free(r);
}

struct record_sink *resolver_input(struct resolver *r)
{
	return &r->input;
}

struct work_stats resolver_stats(const struct resolver *r)
{
	const struct unwind_stats *rules = unwinder_stats(r->tracer.unwinder);
	const struct object_store *objects = r->options.tracing.objects;

	return (struct work_stats){ objects->opened, objects->reused, rules->rule_hits,
				    rules->rule_misses };
}
