#include "lib/resolve/resolver.h"

#include "lib/resolve/tracer.h"

struct resolver {
	struct record_sink input;
	struct resolver_options options;
	struct machine machine;
	struct tracer tracer;
};

static uint32_t thread_number(struct tables *tables, const struct thread *thread)
{
	return table_add(&tables->threads,
			 &(struct thread_name){ thread->process->pid, thread->tid,
						tables_add_text(tables, thread->comm) });
}

static struct error *resolve_sample(struct resolver *r, const struct record *record)
{
	struct thread *thread = machine_thread(&r->machine, record->pid, record->tid);
	struct sample sample = {
		.time_ns = record->time_ns,
		.period = record->sample.period,
		.context = { .event = record->layout->event,
			     .thread = thread_number(&r->options.profile->tables, thread),
			     .cpu = record->cpu },
	};

	tracer_trace(&r->tracer, thread, record, &sample);
	return r->options.sink->take(r->options.sink, &sample);
}

static struct error *resolver_take(struct record_sink *input, const struct record *record)
{
	struct resolver *r = CONTAINER_OF(input, struct resolver, input);

	if (record->kind == RECORD_SAMPLE)
		return resolve_sample(r, record);
	machine_apply(&r->machine, record);
	return NULL;
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *r = xcalloc(1, sizeof(*r));

	r->input.take = resolver_take;
	r->options = *options;
	r->machine.objects = options->objects;
	tracer_init(&r->tracer, &options->profile->tables, options->unwinder,
		    options->defers_unwinding);
	return r;
}

void resolver_free(struct resolver *r)
{
	if (!r)
		return;
	tracer_release(&r->tracer);
	machine_release(&r->machine);
	free(r);
}

struct record_sink *resolver_input(struct resolver *r)
{
	return &r->input;
}

struct work_stats resolver_stats(const struct resolver *r)
{
	const struct unwind_stats *rules = unwinder_stats(r->tracer.unwinder);

	return (struct work_stats){ r->options.objects->opened, r->options.objects->reused,
				    rules->rule_hits, rules->rule_misses };
}
