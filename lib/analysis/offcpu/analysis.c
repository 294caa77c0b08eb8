/*
 * --off-cpu: turns each interval that a thread spends off its CPU into samples. One is for the time
 * until the thread was woken, and one for its time in the run queue. The waker gets a sample too.
 */
#include "lib/analysis/analyses.h"
#include "lib/analysis/offcpu/intervals.h"
#include "lib/analysis/offcpu/program.h"
#include "lib/analysis/offcpu/reason.h"
#include "lib/analysis/offcpu/tail_caller.h"

#include <sys/syscall.h>

struct offcpu_analysis {
	struct analysis analysis;
	struct resolver *resolver;
	struct profile *profile;
	const struct event *event;
	uint32_t event_index;
	bool is_removed;
	struct offcpu_tracker tracker;
	struct wait_program program;
	struct wait_reasons reasons;
	struct tail_callers tail_callers;

	/* For the sample that is being emitted. */
	const struct offcpu_interval *interval; /* NULL for a waker's */
	struct field link; /* the waker of a wait, or the thread that is woken */
	struct wait_reason reason;
};

static struct offcpu_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct offcpu_analysis, analysis);
}

static struct held_sample *hold(struct offcpu_tracker *tracker, const struct record *record,
				struct wait_message *wait)
{
	struct offcpu_analysis *o = CONTAINER_OF(tracker, struct offcpu_analysis, tracker);
	struct pending_sample *p = resolver_begin(o->resolver, o->event, record);

	wait->tid = wait_program_expect(&o->program, record->tid) ? record->tid : 0;
	resolver_read_sleeper(o->resolver, p);
	return resolver_hold(o->resolver, p);
}

static struct error *emit(struct offcpu_tracker *tracker, const struct offcpu_interval *interval,
			  uint64_t until_ns, bool has_ended)
{
	static const struct record_layout without_stack = { .sample_type = PERF_SAMPLE_CPU };
	struct offcpu_analysis *o = CONTAINER_OF(tracker, struct offcpu_analysis, tracker);
	const char *state = interval->was_preempted ? "preempted" : "blocked";
	struct pending_sample *p;

	if (interval->switch_out) {
		p = resolver_resume(o->resolver, interval->switch_out);
	} else {
		p = resolver_begin(o->resolver, o->event,
				   &(struct record){ .kind = RECORD_SAMPLE,
						     .pid = interval->pid,
						     .tid = interval->tid,
						     .layout = &without_stack });
		p->sample.context.stack = tables_add_placeholder(
			&o->profile->tables, "[off-cpu]",
			interval->was_preempted ? "[preempted]" : "[blocked]");
	}
	p->sample.time_ns = until_ns;
	p->sample.period = until_ns - interval->since_ns;
	p->sample.context.cpu = interval->cpu;
	vec_push(&p->own_labels, text_field(OFF_CPU_LABEL, state));
	if (has_ended && interval->has_wait && !offcpu_interval_is_runnable(interval))
		o->link = text_field(WAKER_ARGUMENT, WAKER_UNKNOWN);
	o->interval = interval;

	struct error *err = resolver_emit(o->resolver, p);

	o->interval = NULL;
	o->link = (struct field){ 0 };
	return err;
}

static void on_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct offcpu_analysis *o = state_of(analysis);

	if (p->event != o->event)
		return;
	/* A waker's kernel frames lead only to the BPF program. */
	if (!o->interval && p->depth)
		p->kernel_chain.size = 0;
	if (!o->interval || !o->interval->was_preempted)
		tail_callers_restore(&o->tail_callers, p);
}

static void on_interned_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct offcpu_analysis *o = state_of(analysis);
	const struct offcpu_interval *interval = o->interval;

	if (p->event != o->event)
		return;
	/* A waker's sample follows that of the wait, and has its reason. */
	if (interval)
		o->reason = interval->has_wait && !interval->was_preempted
				    ? wait_reason_of_thread(&o->reasons, &interval->wait,
							    p->sample.context.stack)
				    : (struct wait_reason){ 0 };
	wait_reason_describe(&o->reasons, &o->reason,
			     interval && offcpu_interval_is_runnable(interval), o->link, p);
}

static struct field thread_field(const char *key, uint32_t tid)
{
	return (struct field){ .key = bytes_of(key), .kind = VALUE_UNSIGNED, .bits = tid };
}

/* `waker` is NULL unless it was sampled. It stays consumed unless it has ended a known wait. */
static struct error *take_wakeup(struct offcpu_analysis *o, const struct record *record,
				 struct bytes data, struct pending_sample *waker)
{
	struct wakeup_message message;

	if (data.size < sizeof(message))
		return NULL;
	memcpy(&message, data.data, sizeof(message));

	struct offcpu_interval *interval =
		offcpu_tracker_find_blocked(&o->tracker, message.woken_tid, record->time_ns);

	if (!interval)
		return NULL;

	bool has_time = interval->has_begun && record->time_ns > interval->since_ns;

	if (has_time)
		o->link =
			waker ? thread_field(WAKER_ARGUMENT, record->tid)
			      : text_field(WAKER_ARGUMENT, message.waker_kind == WAKER_IS_INTERRUPT
								   ? WAKER_INTERRUPT
								   : WAKER_OUTSIDE);
	TRY(offcpu_tracker_wake(&o->tracker, interval, record->time_ns));
	if (!waker || !has_time)
		return NULL;
	/* A signal can end a wait too, but it releases no lock. */
	if (message.system_call != SYS_futex)
		o->reason.lock = 0;
	waker->sample.context.event =
		profile_find_event(o->profile, PROFILE_WAKEUP) - o->profile->events.items;
	waker->sample.period = record->time_ns - interval->began_ns;
	o->link = thread_field(WOKEN_ARGUMENT, interval->tid);

	struct error *err = resolver_emit(o->resolver, waker);

	o->link = (struct field){ 0 };
	return err;
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	struct offcpu_analysis *o = state_of(analysis);
	struct attachment attachment = attachment_of(record);

	if (o->is_removed)
		return NULL;
	if (record->kind == RECORD_SAMPLE)
		return attachment.type == ATTACHMENT_WAKEUP
			       ? take_wakeup(o, record, attachment.data, NULL)
			       : NULL;
	if (record->kind != RECORD_EVENT_REMOVED || record->removed_event != o->event_index)
		return offcpu_tracker_apply(&o->tracker, record);
	o->is_removed = true;
	wait_program_release(&o->program);
	return offcpu_tracker_sweep(&o->tracker, record->time_ns, true);
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct offcpu_analysis *o = state_of(analysis);
	struct bytes data = p->attachments.by_type[ATTACHMENT_WAIT];
	struct wait_message wait;

	p->is_consumed = p->event == o->event;
	if (!p->is_consumed) {
		offcpu_tracker_note_running(&o->tracker, p->record.tid);
		return NULL;
	}
	if (p->record.sample.raw.size)
		return o->is_removed ? NULL : take_wakeup(o, &p->record, p->record.sample.raw, p);

	/* A 32-bit program numbers its system calls differently. */
	bool has_wait =
		data.size >= sizeof(wait) && p->record.sample.regs_abi != PERF_SAMPLE_REGS_ABI_32;

	if (has_wait)
		memcpy(&wait, data.data, sizeof(wait));
	offcpu_tracker_switch_out(&o->tracker, resolver_hold(o->resolver, p),
				  has_wait ? &wait : NULL);
	return NULL;
}

static struct error *flush(struct analysis *analysis, uint64_t now_ns, bool at_end)
{
	struct offcpu_analysis *o = state_of(analysis);

	return o->is_removed ? NULL : offcpu_tracker_sweep(&o->tracker, now_ns, at_end);
}

static void analysis_free(struct analysis *analysis)
{
	struct offcpu_analysis *o = state_of(analysis);

	offcpu_tracker_release(&o->tracker);
	wait_program_release(&o->program);
	wait_reasons_release(&o->reasons);
	tail_callers_release(&o->tail_callers);
	free(o);
}

struct analysis *offcpu_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_record = on_record,
						 .on_sample = on_sample,
						 .on_stack = on_stack,
						 .on_interned_stack = on_interned_stack,
						 .flush = flush,
						 .free = analysis_free };
	const struct event *event = event_list_find(context->events, EVENT_OFF_CPU);

	if (!event)
		return NULL;

	struct offcpu_analysis *o = xmalloc(sizeof(*o));

	*o = (struct offcpu_analysis){ .analysis = { &ops },
				       .resolver = context->resolver,
				       .profile = context->profile,
				       .event = event,
				       .event_index = event_index(context->events, event),
				       .reasons.tables = &context->profile->tables };
	offcpu_tracker_init(&o->tracker, (struct offcpu_tracker_ops){ .hold = hold, .emit = emit });
	if (!context->programs || !context->events->support.kernel_samples)
		return &o->analysis;

	const char *problem =
		wait_program_open(&o->program, context->programs, context->has_whole_processes);

	if (problem)
		notify(&context->notifier, "waits have no kinds, wakers or locks, since %s",
		       problem);
	return &o->analysis;
}
