/*
 * Turns each span into a sample when it closes. The sample has the thread, stack and labels of the
 * opening. Those wait as plain bytes, since the profile's tables may be forgotten meanwhile.
 */
#include "lib/profile/fieldset.h"
#include "lib/record/field.h"
#include "lib/resolve/state.h"

/* One allocation holds it and all that it points to. */
struct start {
	uint64_t time_ns;
	const struct record *record;
	const struct field *labels;
	size_t label_count;
	struct bytes other_stacks;
	enum labels_state labels_state;
	bool lost_stack;
};

static struct field text_label(const char *key, const char *text)
{
	return (struct field){ .key = bytes_of(key), .kind = VALUE_TEXT, .text = bytes_of(text) };
}

static struct field name_label(const struct span_hit *hit)
{
	const struct code_site *site = hit->at.site;

	return text_label("span", site && site->function ? site->function : hit->event->name);
}

static struct start *pack_start(struct resolver *r, struct start start)
{
	size_t record_size = record_copy_size(start.record);
	size_t labels_size = fields_size(r->thread_labels.items, r->thread_labels.count);
	struct start *packed =
		xmalloc(sizeof(start) + record_size + labels_size + start.other_stacks.size);
	char *room = (char *)(packed + 1);

	start.record = record_copy(room, start.record);
	start.label_count = r->thread_labels.count;
	start.labels = fields_place(room + record_size, r->thread_labels.items, start.label_count);
	if (start.other_stacks.size)
		start.other_stacks.data = memcpy(room + record_size + labels_size,
						 start.other_stacks.data, start.other_stacks.size);
	*packed = start;
	return packed;
}

/* The frames tell which other calls are still running. */
static struct unwound peek_at_stack(struct resolver *r, struct thread *thread,
				    const struct record *record)
{
	if (!record->sample.stack.size || r->options.events->spans == 1)
		return (struct unwound){ 0 };
	return tracer_trace(&r->tracer, thread, record, &(struct sample){ 0 });
}

static struct start *keep_start(struct resolver *r, struct thread *thread,
				const struct span_hit *hit)
{
	const struct record *record = hit->record, *stack = resolver_find_stack(r, record);
	struct span_query query = {
		record->pid, record->tid, hit->at.goroutine, hit->at.position, { 0 }
	};
	struct start start = { .time_ns = record->time_ns,
			       .record = stack ?: record,
			       .labels_state = resolver_read_labels(r, thread, record, true),
			       .lost_stack = !stack };

	if (hit->event->sampling.call_graph == CALL_GRAPH_DWARF)
		start.other_stacks = r->tracer.other_stacks;
	query.unwound = peek_at_stack(r, thread, start.record);
	vec_push(&r->thread_labels, name_label(hit));
	if (!spans_read(&r->spans, &query, &r->thread_labels))
		start.labels_state = LABELS_UNREAD;
	return pack_start(r, start);
}

static bool has_other_closer(const struct event_list *list, const struct event *closer)
{
	vec_for(event, &list->events)
		if (event != closer && event->use == USE_CLOSE && event->span == closer->span)
			return true;
	return false;
}

/* The named arguments of both ends are its arguments, and its first labels. */
static void add_arguments(struct resolver *r, const struct span_opening *opening,
			  const struct span_hit *closer, struct sample *sample)
{
	const struct event_list *list = r->options.events;

	for (size_t i = 0; i < list->events.items[opening->event].named_arguments; i++)
		vec_push(&r->labels, opening->labels[i]);
	for (size_t i = 0; !closer->event->times_calls && i < closer->count; i++)
		vec_push(&r->labels, closer->labels[i]);
	if (closer->at.goroutine)
		vec_push(&r->labels, (struct field){ .key = bytes_of("goroutine"),
						     .kind = VALUE_HEX,
						     .bits = closer->at.goroutine });
	sample->arguments = fieldset_add_arguments(&r->options.tracing.profile->tables, &r->labels);
	r->labels.count -= !!closer->at.goroutine;
	if (has_other_closer(list, closer->event) && !closer->event->times_calls)
		vec_push(&r->labels, text_label("until", closer->event->name));
}

static struct error *emit_span(struct spans *spans, const struct span_opening *opening,
			       const struct span_hit *closer)
{
	struct resolver *r = CONTAINER_OF(spans, struct resolver, spans);
	const struct start *start = opening->cargo;
	const struct record *record = start->record;
	uint64_t end_ns = closer->record->time_ns;
	struct sample sample = {
		.time_ns = end_ns,
		.period = end_ns - MIN(start->time_ns, end_ns),
		.context = { .event = opening->event,
			     .cpu = record->cpu,
			     .labels_state = start->labels_state },
	};

	add_arguments(r, opening, closer, &sample);
	r->tracer.other_stacks = start->other_stacks;
	resolver_trace(r, machine_thread(&r->tracer.threads, record->pid, record->tid), record,
		       &sample);
	if (start->lost_stack)
		sample.context.stack_end = STACK_DROPPED;
	return resolver_deliver(r, &sample, start->labels, start->label_count);
}

static void count_cost(struct resolver *r, const struct span_hit *hit)
{
	const struct event_list *list = r->options.events;
	bool opens = hit->event->use == USE_OPEN;
	const struct event *opener = opens ? hit->event : event_list_opener(list, hit->event);
	struct span_counts *counts = vec_at(&r->spans.counts, opener - list->events.items);
	counts->probe_ns += hit->cost_ns;
	/* A span has the end of its first hit and the start of its last, which make about one. */
	counts->inside_ns += opens ? hit->cost_ns : 0;
}

static void limit_tail_calls(struct resolver *r, struct span_hit *hit)
{
	tail_calls_adjust(&r->tail_calls, hit);
	if (!hit->event->callee_group || !tail_calls_charge(&r->tail_calls, &r->spans, hit))
		return;
	r->options.remove_event(r->options.context, hit->event - r->options.events->events.items);
	notify(&r->options.tracing.objects->notifier,
	       "%s makes tail calls to functions that other code calls so often that their probes were removed; from then on such a call's time ends at the jump, and /no-tail-calls/ does that from the start",
	       hit->event->name);
}

struct error *timing_take_hit(struct resolver *r, struct thread *thread, struct span_hit hit)
{
	const struct event *event = hit.event;
	struct field name = name_label(&hit);

	count_cost(r, &hit);
	limit_tail_calls(r, &hit);
	hit.count = event->named_arguments;
	hit.labels = hit.count ? resolver_arguments(r, hit.record, thread)->items : &name;
	if (event->use != USE_CLOSE) {
		hit.count = MAX(hit.count, 1);

		struct span_opening *opening = spans_open(&r->spans, &hit);

		if (opening && event->use == USE_OPEN)
			opening->cargo = keep_start(r, thread, &hit);
	}
	/* A function's first instruction may also be its last. */
	if (event->times_calls ? hit.at.exit != EXIT_NONE : event->use == USE_CLOSE)
		return spans_close(&r->spans, &hit);
	return NULL;
}

bool timing_take_stored_labels(struct resolver *r, const struct record *record)
{
	struct cursor c = cursor_of(record->sample.raw);
	uint64_t key = cursor_u64(&c);

	if (!(key & HIT_LABELS_FLAG))
		return false;
	vec_for(event, &r->options.events->events) {
		vec_for(kernel_event, &event->kernel_events) {
			if (hit_site_key(kernel_event->probe, key) != (uint32_t)key)
				continue;

			const struct thread *thread =
				machine_thread(&r->tracer.threads, record->pid, record->tid);
			const field_list *labels = hits_decode_stored(
				&r->hits, &kernel_event->plan, event->named_arguments,
				record->sample.raw, thread->process->space);
			spans_open(&r->spans, &(struct span_hit){ .record = record,
								  .event = event,
								  .labels = labels->items,
								  .count = labels->count });
		}
	}
	return true;
}

void timing_init(struct resolver *r)
{
	r->spans = (struct spans){ .events = r->options.events, .emit = emit_span };
}

void timing_publish(struct resolver *r, bool at_end)
{
	struct profile *profile = r->options.tracing.profile;

	if (at_end)
		spans_finish(&r->spans);
	for (size_t i = 0; i < MIN(r->spans.counts.count, profile->events.count); i++)
		profile->events.items[i].spans = r->spans.counts.items[i];
}
