#include "lib/resolve/resolver.h"

#include "lib/arch/host.h"
#include "lib/profile/fieldset.h"
#include "lib/record/field.h"
#include "lib/resolve/state.h"

static const struct event *live_event(const struct resolver *r, const struct record *record)
{
	return r->options.events ? &r->options.events->events.items[record->layout->event] : NULL;
}

static const struct fetch_plan *plan_of(const struct resolver *r, const struct record *record)
{
	return &live_event(r, record)->kernel_events.items[record->layout->kernel_event].plan;
}

const field_list *resolver_arguments(struct resolver *r, const struct record *record,
				     const struct thread *thread)
{
	return hits_decode(&r->hits, plan_of(r, record), record->sample.raw,
			   thread->process->space);
}

enum labels_state resolver_read_labels(struct resolver *r, const struct thread *thread,
				       const struct record *record, bool is_hit)
{
	struct thread_reading reading = { 0 };

	r->thread_labels.count = 0;
	if (r->options.thread_labels)
		reading = thread_labels_read(r->options.thread_labels, thread, record, is_hit,
					     &r->thread_labels);
	r->tracer.other_stacks = reading.other_stacks;
	return reading.is_unread ? LABELS_UNREAD : reading.is_cut ? LABELS_CUT : LABELS_COMPLETE;
}

/* `arguments` is NULL unless it is the hit of a probe. */
static void add_arguments(struct resolver *r, const struct record *record,
			  const field_list *arguments, struct sample *sample)
{
	struct profile *profile = r->options.tracing.profile;
	const struct event *event = live_event(r, record);
	const char *format = profile->events.items[record->layout->event].format;

	if (format && *format)
		sample->payload = record->sample.raw;
	if (!arguments)
		return;
	sample->arguments = fieldset_add_arguments(&profile->tables, arguments);

	for (size_t i = 0; i < event->named_arguments; i++) {
		vec_push(&r->labels, arguments->items[i]);
		if (field_is_unreadable(&arguments->items[i]))
			sample->context.labels_state = LABELS_UNREAD;
	}
}

struct unwound resolver_trace(struct resolver *r, struct thread *thread,
			      const struct record *record, struct sample *sample)
{
	struct unwound unwound = tracer_trace(&r->tracer, thread, record, sample);

	/* The frames of a stack that is kept for later are searched then. */
	if (sample->raw || !scopes_are_announced(&r->scopes, thread->process->space))
		return unwound;
	if (!unwound.depth && sample->context.stack_end != STACK_NO_USER_STACK)
		unwound.end = STACK_NOT_RECORDED;
	if (!scopes_read(&r->scopes, record->sample.stack, &unwound, &r->labels))
		sample->context.labels_state = LABELS_UNREAD;
	return unwound;
}

/* Sets the sample's stack, and fills `span_labels` for that place. `at` is its hit, if any. */
static void trace(struct resolver *r, struct thread *thread, const struct record *record,
		  const struct site_hit *at, struct sample *sample)
{
	struct span_query query = { .pid = record->pid,
				    .tid = record->tid,
				    .unwound = resolver_trace(r, thread, record, sample) };

	if (!r->options.events || !r->options.events->spans)
		return;
	query.goroutine = at->site ? at->goroutine : sample_register(record, HOST_REG_GOROUTINE);
	query.stack_pointer = at->site ? at->position : sample_register(record, HOST_REG_SP);
	if (!spans_read(&r->spans, &query, &r->span_labels))
		sample->context.labels_state = LABELS_UNREAD;
}

struct error *resolver_deliver(struct resolver *r, struct sample *sample,
			       const struct field *thread_labels, size_t count)
{
	for (size_t i = 0; i < count; i++)
		vec_push(&r->labels, thread_labels[i]);
	vec_for(label, &r->span_labels)
		vec_push(&r->labels, *label);
	vec_for(label, &r->options.given_labels)
		vec_push(&r->labels, *label);
	fieldset_add_labels(&r->options.tracing.profile->tables, &r->labels, &sample->context);
	r->labels.count = r->span_labels.count = 0;
	return r->options.sink->take(r->options.sink, sample);
}

const struct record *resolver_find_stack(struct resolver *r, const struct record *record)
{
	const struct event *event = live_event(r, record);
	bool stack_goes_apart = event && event_keeps_every_hit(event) &&
				event->sampling.call_graph == CALL_GRAPH_DWARF;

	return stack_goes_apart ? hits_take_stack(&r->hits, record) : record;
}

static struct error *resolve_sample(struct resolver *r, const struct record *record,
				    struct thread *thread, const struct site_hit *at)
{
	const struct event *event = live_event(r, record);
	const struct record *stack = resolver_find_stack(r, record);
	struct sample sample = {
		.time_ns = record->time_ns,
		.period = record->sample.period,
		.context = { .event = record->layout->event, .cpu = record->cpu },
	};

	const field_list *arguments =
		event && event_is_uprobe(event) ? resolver_arguments(r, record, thread) : NULL;

	if (event &&
	    !periods_weigh(&r->periods, event, record,
			   arguments && event->weight ? &arguments->items[event->weight - 1] : NULL,
			   &r->options.tracing.objects->notifier, &sample.period))
		return NULL;
	sample.context.labels_state =
		resolver_read_labels(r, thread, record, event && event_has_hits(event));
	add_arguments(r, record, arguments, &sample);
	trace(r, thread, stack ?: record, at, &sample);
	if (!stack)
		sample.context.stack_end = STACK_DROPPED;
	return resolver_deliver(r, &sample, r->thread_labels.items, r->thread_labels.count);
}

static void keep_labels(struct resolver *r, struct absence *absence, const struct thread *thread,
			const struct record *record)
{
	absence->labels_state = resolver_read_labels(r, thread, record, false);
	absence->labels = fields_copy(r->thread_labels.items, r->thread_labels.count);
	absence->label_count = r->thread_labels.count;
	absence->other_stacks =
		(struct bytes){ xcopy(r->tracer.other_stacks.data, r->tracer.other_stacks.size),
				r->tracer.other_stacks.size };
}

static struct error *emit_absence(struct off_cpu *off_cpu, struct absence *absence,
				  uint64_t until_ns)
{
	struct resolver *r = CONTAINER_OF(off_cpu, struct resolver, off_cpu);
	struct thread *thread = machine_thread(&r->tracer.threads, absence->pid, absence->tid);
	const struct record nowhere = { .kind = RECORD_SAMPLE,
					.pid = absence->pid,
					.tid = absence->tid,
					.layout = &(struct record_layout){
						.sample_type = PERF_SAMPLE_CPU } };
	const char *state = absence->was_preempted ? "preempted" : "blocked";
	if (!absence->labels)
		keep_labels(r, absence, thread, &nowhere);
	struct sample sample = {
		.time_ns = until_ns,
		.period = until_ns - absence->since_ns,
		.context = { .event = r->off_cpu_event - 1,
			     .cpu = absence->cpu,
			     .labels_state = absence->labels_state },
	};

	r->tracer.other_stacks = absence->other_stacks;
	trace(r, thread, absence->departure ?: &nowhere, &(struct site_hit){ 0 }, &sample);
	if (!absence->departure)
		sample.context.stack = tables_add_placeholder(
			&r->options.tracing.profile->tables, "[off-cpu]",
			absence->was_preempted ? "[preempted]" : "[blocked]");
	vec_push(&r->labels, (struct field){ .key = bytes_of("off-cpu"),
					     .kind = VALUE_TEXT,
					     .text = bytes_of(state) });
	return resolver_deliver(r, &sample, absence->labels, absence->label_count);
}

void resolver_adopt_thread(struct resolver *r, uint32_t pid, uint32_t tid, uint64_t since_ns)
{
	off_cpu_adopt(&r->off_cpu, pid, tid, since_ns);
}

static void take_side_record(struct resolver *r, const struct record *record)
{
	if ((record->layout->kernel_event == SIDE_HIT_ARGUMENTS ||
	     record->layout->kernel_event == SIDE_STORED_LABELS) &&
	    timing_take_stored_labels(r, record))
		return;
	if (record->layout->kernel_event == SIDE_STACKS)
		deep_stacks_add(&r->deep, record);
	else if (record->layout->kernel_event == SIDE_HIT_ARGUMENTS)
		periods_keep_message(&r->periods, record);
	else if (!deep_stacks_add_red_zone(&r->deep, record))
		thread_labels_keep(r->options.thread_labels, record,
				   record->layout->kernel_event == SIDE_HIT_LABELS);
}

/* After an exec, a watchpoint stays on an address that means something else. */
static bool is_watched(const struct watch *watch, const struct thread *thread,
		       const struct record *record)
{
	const struct address_space *space = thread->process->space;

	/* The kernel clears a new program's variables before it has any registers of its own. */
	if (record->sample.in_kernel && thread->in_exec && record->sample.regs.size &&
	    !space_find(space, sample_register(record, HOST_REG_PC)))
		return false;
	vec_for(mapping, &space->mappings)
		if (mapping->object->file && mapping->object->file->stat.st_ino == watch->inode &&
		    (watch->is_fixed || map_get(&watch->biases, mapping->bias)))
			return true;
	return false;
}

static struct error *use_hit(struct resolver *r, struct thread *thread, struct span_hit hit)
{
	const struct record *record = hit.record;
	const struct event *event = hit.event;
	struct site_hit at = hit.at;

	if (at.site)
		detours_note_hit(&r->detours, record, &at);
	/* Our own calls of a library would otherwise feed on themselves. */
	if (at.site && record->pid == r->own_pid)
		return NULL;
	if (event->watch.inode && !is_watched(&event->watch, thread, record))
		return NULL;
	if (at.site && !event->times_calls && !hits_is_call(&r->hits, record, &at))
		return NULL;
	if (event->use != USE_SAMPLE) {
		/* A span's probes are removed one by one, and the hits of the last would not pair.
		 */
		uint64_t removed_ns = event_list_opener(r->options.events, event)->removed_ns;

		return removed_ns && record->time_ns >= removed_ns
			       ? NULL
			       : timing_take_hit(r, thread, hit);
	}
	off_cpu_note_running(&r->off_cpu, record->tid);
	return resolve_sample(r, record, thread, &at);
}

static struct error *take_hit(struct resolver *r, struct record *record, struct thread *thread)
{
	const struct event_list *list = r->options.events;

	periods_begin_hit(&r->periods, live_event(r, record), record);
	struct span_hit hit = { .record = record,
				.event = live_event(r, record),
				.at = site_hit_decode(&list->sites, plan_of(r, record),
						      record->sample.raw, record->sample.ip) };

	if (!event_is_uprobe(hit.event))
		return use_hit(r, thread, hit);
	hit.cost_ns = hit.at.site && hit.at.site->is_stepped ? list->costs.stepped_ns
							     : list->costs.emulated_ns;
	TRY(use_hit(r, thread, hit));
	spans_charge(&r->spans, &hit);
	return NULL;
}

static struct error *take_sample(struct resolver *r, const struct record *given)
{
	if (given->layout->role == ROLE_LABELS) {
		take_side_record(r, given);
		return NULL;
	}

	struct thread *thread = machine_thread(&r->tracer.threads, given->pid, given->tid);
	const struct event *event = live_event(r, given);
	struct record record = *given;

	machine_refresh(&r->tracer.threads, thread->process, given);
	if (!event)
		return resolve_sample(r, given, thread, &(struct site_hit){ 0 });
	if (!event_has_hits(event)) {
		tracer_follow_exec(thread, &record.sample);
		deep_stacks_extend(&r->deep, &record);
		detours_undo(&r->detours, thread->process->space, &record);
	}
	if (event->kind == EVENT_OFF_CPU)
		keep_labels(r, off_cpu_depart(&r->off_cpu, &record), thread, &record);
	else if (record.layout->role == ROLE_STACK)
		hits_keep_stack(&r->hits, &record);
	else
		return take_hit(r, &record, thread);
	return NULL;
}

static struct error *end_off_cpu_if_removed(struct resolver *r, uint64_t now_ns)
{
	uint64_t removed_ns = r->options.events->events.items[r->off_cpu_event - 1].removed_ns;

	if (!removed_ns || now_ns < removed_ns)
		return NULL;
	TRY(off_cpu_sweep(&r->off_cpu, removed_ns, true));
	off_cpu_release(&r->off_cpu);
	return NULL;
}

static struct error *follow_off_cpu(struct resolver *r, const struct record *record)
{
	TRY(off_cpu_apply(&r->off_cpu, record));
	/* A new thread waits for its first turn. */
	if (record->kind == RECORD_FORK && record->layout->role == ROLE_SAMPLE)
		off_cpu_begin(&r->off_cpu, record->pid, record->tid, record->time_ns)
			->was_preempted = true;
	return NULL;
}

static struct error *resolver_take(struct record_sink *input, const struct record *record)
{
	struct resolver *r = CONTAINER_OF(input, struct resolver, input);

	r->spans.now_ns = record->time_ns;
	if (r->off_cpu_event)
		TRY(end_off_cpu_if_removed(r, record->time_ns));
	if (record->kind == RECORD_SAMPLE)
		return take_sample(r, record);
	if (r->off_cpu_event)
		TRY(follow_off_cpu(r, record));
	/* The off-CPU event's own forks and exits repeat the side band's. */
	if (r->off_cpu_event && (record->kind == RECORD_FORK || record->kind == RECORD_EXIT) &&
	    record->layout->role == ROLE_SAMPLE)
		return NULL;
	if (record->kind == RECORD_LOST && r->options.events)
		deep_stacks_drop(&r->deep, record->cpu);
	if (record->kind == RECORD_GAP) {
		hits_drop_stacks(&r->hits);
		periods_drop_messages(&r->periods);
	}
	if (record->kind == RECORD_EXIT)
		detours_forget_thread(&r->detours, record->tid);
	spans_apply(&r->spans, record);
	tracer_apply(&r->tracer, record);
	if (r->options.thread_labels)
		thread_labels_apply(r->options.thread_labels, &r->tracer.threads, record);
	return r->options.events ? NULL : machine_check_size(&r->tracer.threads);
}

struct error *resolver_advance(struct resolver *r, uint64_t now_ns, bool at_end)
{
	if (r->off_cpu_event)
		TRY(end_off_cpu_if_removed(r, now_ns));
	TRY(off_cpu_sweep(&r->off_cpu, now_ns, at_end));
	timing_publish(r, at_end);
	return NULL;
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *r = xcalloc(1, sizeof(*r));

	r->input.take = resolver_take;
	r->off_cpu.emit = emit_absence;
	r->options = *options;
	tracer_init(&r->tracer, &options->tracing);
	r->own_pid = getpid();
	timing_init(r);
	if (options->events)
		detours_init(&r->detours, options->events);
	for (size_t i = 0; options->events && i < options->events->events.count; i++)
		if (options->events->events.items[i].kind == EVENT_OFF_CPU)
			r->off_cpu_event = i + 1;
	return r;
}

void resolver_free(struct resolver *r)
{
	if (!r)
		return;
	tracer_release(&r->tracer);
	deep_stacks_release(&r->deep);
	hits_release(&r->hits);
	periods_release(&r->periods);
	detours_release(&r->detours);
	scopes_release(&r->scopes);
	spans_release(&r->spans);
	vec_release(&r->tail_calls.by_group);
	off_cpu_release(&r->off_cpu);
	vec_release(&r->labels);
	vec_release(&r->thread_labels);
	vec_release(&r->span_labels);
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
