#include "lib/resolve/resolver.h"

struct resolver {
	struct record_sink input;
	struct resolver_options options;
	struct tracer tracer;
};

static struct error *resolve_sample(struct resolver *r, const struct record *record)
{
	struct thread *thread = machine_thread(&r->tracer.threads, record->pid, record->tid);
	struct sample sample = {
		.time_ns = record->time_ns,
		.period = record->sample.period,
		.context = { .event = record->layout->event, .cpu = record->cpu },
	};

	tracer_trace(&r->tracer, thread, record, &sample);
	return r->options.sink->take(r->options.sink, &sample);
}

static struct error *resolver_take(struct record_sink *input, const struct record *record)
{
	struct resolver *r = CONTAINER_OF(input, struct resolver, input);

	if (record->kind == RECORD_SAMPLE)
		return resolve_sample(r, record);
	tracer_apply(&r->tracer, record);
	return NULL;
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *r = xcalloc(1, sizeof(*r));

	r->input.take = resolver_take;
	r->options = *options;
	tracer_init(&r->tracer, &options->tracing);
	return r;
}

void resolver_free(struct resolver *r)
{
	if (!r)
		return;
	tracer_release(&r->tracer);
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
