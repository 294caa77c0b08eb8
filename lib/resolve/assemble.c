/*
 * The first stage. One sample can arrive as several records: BPF attachments, for a hit a record
 * with its stack copy, and last the sample itself. The earlier ones wait here until that comes.
 */
#include "lib/resolve/stages.h"

void assemble_keep(struct resolver *r, const struct record *record)
{
	attachment_store_apply(&r->attachments, record);
	if (record->kind == RECORD_SAMPLE && record->layout->role == ROLE_STACK) {
		struct buffer *copy = vec_at(&r->stack_records, record->cpu);
		size_t size = record_copy_size(record);

		copy->size = 0;
		record_copy(buffer_reserve(copy, size), record);
		copy->size = size;
	}
	/* The hits that the stack records wait for may have been lost. */
	if (record->kind == RECORD_GAP)
		vec_for(copy, &r->stack_records)
			copy->size = 0;
}

/* Gives a hit the registers and stack of the record before it. False if that was lost. */
static bool join_stack_record(struct resolver *r, struct record *hit)
{
	struct buffer *copy = vec_at(&r->stack_records, hit->cpu);
	const struct record *stack = (const struct record *)copy->data;

	if (!copy->size || stack->tid != hit->tid || stack->sample.ip != hit->sample.ip ||
	    stack->layout->event != hit->layout->event)
		return false;
	copy->size = 0;

	struct record_sample own = hit->sample;

	hit->layout = stack->layout;
	hit->sample = stack->sample;
	hit->sample.raw = own.raw;
	hit->sample.period = own.period;
	hit->sample.cgroup = own.cgroup;
	return true;
}

void pending_begin(struct resolver *r, struct pending_sample *p, const struct event *event,
		   const struct record *record)
{
	*p = (struct pending_sample){
		.record = *record,
		.event = event,
		.thread = machine_thread(&r->machine, record->pid, record->tid),
		.own_labels = p->own_labels,
		.thread_labels = p->thread_labels,
		.inherited_labels = p->inherited_labels,
		.sample = { .time_ns = record->time_ns,
			    .period = record->sample.period,
			    .context = { .event = event ? event_index(r->options.events, event)
							: record->layout->event,
					 .cpu = record->cpu } },
	};
	p->own_labels.count = p->thread_labels.count = p->inherited_labels.count = 0;
}

void assemble(struct resolver *r, struct pending_sample *p, const struct record *record)
{
	const struct event_list *events = r->options.events;
	const struct event *event = events ? &events->events.items[record->layout->event] : NULL;
	const char *format = event ? event->format
				   : r->options.profile->events.items[record->layout->event].format;

	pending_begin(r, p, event, record);
	machine_refresh(&r->machine, p->thread->process, record);
	if (format && *format)
		p->sample.payload = record->sample.raw;
	if (!event)
		return;
	if (!event_has_hits(event))
		follow_exec(p->thread, &record->sample);
	p->lost_stack = event_has_stack_records(event) && !join_stack_record(r, &p->record);
	p->attachments = attachment_store_take(&r->attachments, &p->record, event_has_hits(event));
}

void resolver_read_labels(struct resolver *r, struct pending_sample *p)
{
	if (p->has_thread_labels || !r->options.thread_labels)
		return;
	p->has_thread_labels = true;

	enum labels_state state =
		thread_labels_read(r->options.thread_labels, p->thread, &p->record, &p->attachments,
				   p->event, &p->thread_labels);

	p->attachments.by_type[ATTACHMENT_LABELS].size = 0;
	p->sample.context.labels_state = MAX(p->sample.context.labels_state, (uint8_t)state);
}
