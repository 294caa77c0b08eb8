/*
 * --span, --until and --set-label. Their hits label the samples that follow on the same thread.
 * A span also becomes a sample when it closes, with the stack and labels of the hit that opened it.
 */
#include "lib/analysis/analyses.h"
#include "lib/analysis/spans/tail_calls.h"
#include "lib/arch/host.h"
#include "lib/profile/waits.h"
#include "lib/symbol/field_text.h"

struct span_analysis {
	struct analysis analysis;
	struct analysis_context context;
	struct spans spans;
	struct tail_calls tail_calls;
	field_list fields; /* the arguments of a closed span, or the labels that BPF has stored */
	string_vec texts;
};

static struct span_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct span_analysis, analysis);
}

static struct span_hit hit_of(const struct pending_sample *p)
{
	return (struct span_hit){
		.record = &p->record, .event = p->event, .at = p->hit, .cost_ns = p->hit_cost_ns
	};
}

/* Appends the labels of the spans that are open around the sample. */
static void read_open_spans(struct span_analysis *s, struct pending_sample *p, field_list *out)
{
	bool is_function_hit = p->hit.site;
	struct span_query query = {
		.pid = p->record.pid,
		.tid = p->record.tid,
		.goroutine = p->task.bits
				     ?: is_function_hit
					? p->hit.goroutine
					: sample_register(&p->record, HOST_REG_GOROUTINE),
		.stack_pointer = is_function_hit ? p->hit.position
						 : sample_register(&p->record, HOST_REG_SP),
		.unwound = p->unwound,
		.is_in_span = &p->is_in_span,
	};

	if (!spans_read(&s->spans, &query, out))
		p->sample.context.labels_state = LABELS_UNREAD;
	/* Views find the span that a sample is in by its goroutine. */
	if (p->is_in_span && spans_have_goroutine(&s->spans, query.pid, query.goroutine))
		p->task = goroutine_field(query.goroutine);
}

static void on_stack(struct analysis *analysis, struct pending_sample *p)
{
	/* The sample of a span got these labels when the span opened. */
	if (p->event->use != USE_OPEN)
		read_open_spans(state_of(analysis), p, &p->inherited_labels);
}

static struct held_sample *hold_opening(struct span_analysis *s, struct pending_sample *p,
					struct field name)
{
	struct resolver *resolver = s->context.resolver;

	resolver_read_labels(resolver, p);
	/* The frames show which timed calls of other spans are still running. */
	if (p->record.sample.stack.size && s->context.events->spans > 1)
		resolver_unwind(resolver, p);
	if (!p->event->reports_hits)
		vec_push(&p->thread_labels, name);
	read_open_spans(s, p, &p->thread_labels);
	return resolver_hold(resolver, p);
}

static bool has_other_closer(const struct event_list *list, const struct event *closer)
{
	vec_for(event, &list->events)
		if (event != closer && event->use == USE_CLOSE && event->span == closer->span)
			return true;
	return false;
}

/* A negative weight, as of a call that failed, counts as none. */
static void make_hit(struct pending_sample *p, const field_list *arguments)
{
	p->sample.period = p->event->unit == UNIT_HITS;
	vec_for(argument, arguments)
		if (bytes_equal(argument->key, bytes_of(WEIGHT_KEY)) &&
		    argument->kind >= VALUE_SIGNED && (int64_t)argument->bits > 0)
			p->sample.period = argument->bits;
}

static struct error *emit_span(struct spans *spans, const struct span_opening *opening,
			       const struct span_hit *closer)
{
	struct span_analysis *s = CONTAINER_OF(spans, struct span_analysis, spans);

	/* --until has ended the labels of a --set-label. */
	if (!opening->sample)
		return NULL;

	struct pending_sample *p = resolver_resume(s->context.resolver, opening->sample);
	uint64_t end_ns = closer->record->time_ns;

	p->sample.period = end_ns - MIN(p->sample.time_ns, end_ns);
	p->sample.time_ns = end_ns;

	/* The named arguments of both hits become the span's arguments and its first labels. */
	s->fields.count = 0;
	for (size_t i = 0; i < p->event->named_arguments; i++)
		vec_push(&s->fields, opening->labels[i]);
	for (size_t i = 0; closer->event->use == USE_CLOSE && i < closer->count; i++)
		vec_push(&s->fields, closer->labels[i]);
	if (p->event->reports_hits)
		make_hit(p, &s->fields);
	vec_for(argument, &s->fields) {
		vec_push(&p->own_labels, *argument);
		if (field_is_unreadable(argument))
			p->sample.context.labels_state = LABELS_UNREAD;
	}
	p->task = goroutine_field(closer->at.goroutine);
	if (has_other_closer(s->context.events, closer->event) && !closer->event->times_calls)
		vec_push(&p->own_labels, text_field("until", closer->event->name));
	p->arguments = &s->fields;
	return resolver_emit(s->context.resolver, p);
}

static void limit_tail_calls(struct span_analysis *s, const struct pending_sample *p,
			     struct span_hit *hit)
{
	tail_calls_adjust(&s->tail_calls, &s->spans, p->thread->process->space, hit);
	if (!hit->event->callee_group || !tail_calls_charge(&s->tail_calls, &s->spans, hit))
		return;
	s->context.remove_event(s->context.session, hit->event);
	notify(&s->context.notifier,
	       "the probes that follow the tail calls of %s were removed, as other calls hit them too often; from then on a tail call's time ends at the jump, and /no-tail-calls/ does that from the start",
	       hit->event->name);
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct span_analysis *s = state_of(analysis);
	const struct event *event = p->event;

	spans_restore_returns(&s->spans, &p->record);
	if (event->use == USE_SAMPLE)
		return NULL;
	p->is_consumed = true;

	const struct event *opener = event_list_opener(s->context.events, event);

	/*
	 * A span's probes are removed one at a time, so the probes that remain for a moment would
	 * produce unpaired hits.
	 */
	if (spans_is_removed(&s->spans, opener))
		return NULL;

	struct span_counts *counts =
		vec_at(&s->spans.counts,
		       event_index(s->context.events, event->use == USE_OPEN ? event : opener));
	struct span_hit hit = hit_of(p);
	struct field name = text_field(
		"span", p->hit.site && p->hit.site->function ? p->hit.site->function : p->hit_name ?: event->name);

	counts->probe_ns += hit.cost_ns;
	/*
	 * A span's duration includes the handling of its opening hit after the timestamp, and that
	 * of its closing hit before the timestamp. Together these cost about as much as one hit.
	 */
	counts->inside_ns += event->use == USE_OPEN ? hit.cost_ns : 0;
	limit_tail_calls(s, p, &hit);
	hit.count = event->named_arguments;
	hit.labels = hit.count ? p->arguments->items : &name;
	if (event->use != USE_CLOSE) {
		hit.count = MAX(hit.count, 1);
		TRY(spans_end_reentered(&s->spans, &hit));

		struct span_opening *opening = spans_open(&s->spans, &hit);

		if (opening && event->use == USE_OPEN)
			opening->sample = hold_opening(s, p, name);
	}
	/* A function's first instruction may also be its last. */
	if (event->times_calls ? hit.at.exit != EXIT_NONE : event->use == USE_CLOSE)
		return spans_close(&s->spans, &hit);
	return NULL;
}

/* The hit of any uprobe lengthens the spans that are open around it. */
static void after_sample(struct analysis *analysis, const struct pending_sample *p)
{
	struct span_hit hit = hit_of(p);

	if (hit.cost_ns)
		spans_charge(&state_of(analysis)->spans, &hit);
}

/* Treats the labels that BPF has stored for a thread as a hit of their --set-label marker. */
static void take_stored_labels(struct span_analysis *s, const struct record *record,
			       struct bytes message)
{
	struct cursor c = cursor_of(message);
	uint64_t key = cursor_u64(&c);

	vec_for(event, &s->context.events->events) {
		vec_for(kernel_event, &event->kernel_events) {
			if (!event->stores_labels || hit_site_key(kernel_event->probe, key) != key)
				continue;

			const struct fetch_plan *plan =
				&probe_set_get(s->context.probes, kernel_event->probe)->plan;
			const struct thread *thread =
				resolver_begin(s->context.resolver, event, record)->thread;

			s->fields.count = 0;
			string_vec_release(&s->texts);
			hit_labels_decode(plan, event->named_arguments, message, &s->fields);
			for (size_t i = 0; i < s->fields.count; i++)
				field_make_readable(&s->fields.items[i],
						    plan->arguments.items[i].type.form,
						    thread->process->space, &s->texts);
			spans_open(&s->spans, &(struct span_hit){ .record = record,
								  .event = event,
								  .labels = s->fields.items,
								  .count = s->fields.count });
		}
	}
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	struct attachment attachment = attachment_of(record);

	if (attachment.type == ATTACHMENT_STORED_LABELS)
		take_stored_labels(state_of(analysis), record, attachment.data);
	else if (!record_repeats_sideband(record))
		spans_apply(&state_of(analysis)->spans, record);
	return NULL;
}

static struct error *flush(struct analysis *analysis, uint64_t now_ns UNUSED, bool at_end)
{
	struct span_analysis *s = state_of(analysis);
	struct profile *profile = s->context.profile;

	if (at_end)
		spans_finish(&s->spans);
	for (size_t i = 0; i < MIN(s->spans.counts.count, profile->events.count); i++)
		profile->events.items[i].spans = s->spans.counts.items[i];
	return NULL;
}

static void analysis_free(struct analysis *analysis)
{
	struct span_analysis *s = state_of(analysis);

	spans_release(&s->spans);
	tail_calls_release(&s->tail_calls);
	vec_release(&s->fields);
	string_vec_release(&s->texts);
	free(s);
}

struct analysis *span_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_record = on_record,
						 .on_sample = on_sample,
						 .on_stack = on_stack,
						 .after_sample = after_sample,
						 .flush = flush,
						 .free = analysis_free };

	if (!context->events->spans)
		return NULL;

	struct span_analysis *s = xmalloc(sizeof(*s));

	*s = (struct span_analysis){ .analysis = { &ops }, .context = *context };
	spans_init(&s->spans, context->events, emit_span);
	tail_calls_init(&s->tail_calls, &context->probes->sites);
	return &s->analysis;
}
