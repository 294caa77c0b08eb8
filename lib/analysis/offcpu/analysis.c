/*
 * --off-cpu: turns each interval that a thread spends off its CPU into samples. One is for the time
 * until the thread was woken, and one for its time in the run queue. The waker gets a sample too.
 */
#include "lib/analysis/analyses.h"
#include "lib/analysis/offcpu/intervals.h"
#include "lib/analysis/offcpu/reason.h"
#include "lib/analysis/offcpu/tail_caller.h"
#include "lib/arch/syscalls.h"
#include "lib/base/units.h"

#include <sys/syscall.h>

#define COUNTED_NS (40 * NS_PER_MS)

enum {
	SWITCHES_TO_DEFER = 200, /* in COUNTED_NS */
	MAX_TIED_RATIO = 8,
	MAX_DEFERRED_WAKERS = 1 << 16,
};

/* What a thread's late sample needs to know of its waker's. */
struct deferred_waker {
	uint32_t local_tid; /* of the woken thread, in prof's PID namespace */
	uint32_t waker_tid;
	uint64_t wake_ns;
	uint64_t lock; /* that the waker's sample names; UINT64_MAX for none */
};

struct offcpu_analysis {
	struct analysis analysis;
	struct resolver *resolver;
	struct profile *profile;
	const struct event *event;
	uint32_t event_index;
	bool is_removed;
	struct offcpu_tracker tracker;
	struct wait_program *program;
	struct notifier notifier;
	uint64_t counted_ns, switches; /* until waits may be deferred */
	bool has_thinned;
	struct map wakers; /* struct deferred_waker, by the woken thread's id in BPF */
	struct wait_reasons reasons;
	struct tail_callers tail_callers;

	/* For the sample that is being emitted. */
	const struct offcpu_interval *interval; /* NULL for a waker's */
	struct field link;  /* the waker of a wait, or the thread that is woken */
	uint64_t length_ns; /* of a short wait that stands for others too; or 0 */
	uint64_t released;  /* for a deferred wait, the `lock` of its struct deferred_waker */
	struct wait_reason reason;
};

static struct offcpu_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct offcpu_analysis, analysis);
}

static void forget_wakers(struct offcpu_analysis *o)
{
	map_for(slot, &o->wakers)
		free(slot->pointer);
	map_release(&o->wakers);
}

static struct deferred_waker *deferred_waker_of(struct offcpu_analysis *o, uint32_t tid)
{
	struct deferred_waker *waker = map_get_pointer(&o->wakers, tid);

	if (!waker && o->wakers.count == MAX_DEFERRED_WAKERS)
		forget_wakers(o);
	if (!waker)
		map_put_pointer(&o->wakers, tid, waker = xcalloc(1, sizeof(*waker)));
	return waker;
}

static struct held_sample *hold(struct offcpu_tracker *tracker, const struct record *record,
				struct wait_message *wait)
{
	struct offcpu_analysis *o = CONTAINER_OF(tracker, struct offcpu_analysis, tracker);
	struct pending_sample *p = resolver_begin(o->resolver, o->event, record);

	wait->tid = wait_program_expect(o->program, record->tid) ? record->tid : 0;
	resolver_read_sleeper(o->resolver, p);
	return resolver_hold(o->resolver, p);
}

/* Emits `length_ns` of a wait as a sample that weighs `weight_ns`. */
static struct error *emit_weighted(struct offcpu_analysis *o,
				   const struct offcpu_interval *interval, uint64_t until_ns,
				   uint64_t length_ns, uint64_t weight_ns)
{
	static const struct record_layout without_stack = { .sample_type = PERF_SAMPLE_CPU };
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
	p->sample.period = weight_ns;
	p->sample.context.cpu = interval->cpu;
	vec_push(&p->own_labels, text_field(OFF_CPU_LABEL, state));
	o->interval = interval;
	o->length_ns = length_ns == weight_ns ? 0 : length_ns;

	struct error *err = resolver_emit(o->resolver, p);

	o->interval = NULL;
	o->link = (struct field){ 0 };
	return err;
}

static struct error *emit(struct offcpu_tracker *tracker, const struct offcpu_interval *interval,
			  uint64_t until_ns, bool has_ended)
{
	struct offcpu_analysis *o = CONTAINER_OF(tracker, struct offcpu_analysis, tracker);
	uint64_t length_ns = until_ns - interval->since_ns;

	if (has_ended && interval->has_wait && !offcpu_interval_is_runnable(interval))
		o->link = text_field(WAKER_ARGUMENT, WAKER_UNKNOWN);
	return emit_weighted(o, interval, until_ns, length_ns, length_ns);
}

static void on_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct offcpu_analysis *o = state_of(analysis);

	if (p->event != o->event)
		return;
	/* The one kernel address of a waker or a late sample is that of the BPF program. */
	if (p->kernel_chain.size == sizeof(uint64_t) && p->depth)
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
	/* For a waker's sample, the reason has been set already. */
	if (interval)
		o->reason = interval->has_wait && !interval->was_preempted
				    ? wait_reason_of_thread(&o->reasons, &interval->wait,
							    p->sample.context.stack)
				    : (struct wait_reason){ 0 };
	/* The waker of a deferred wait is no holder if it was not yet known to release this lock.
	 */
	if (interval && o->link.kind == VALUE_UNSIGNED && o->reason.lock && o->released &&
	    o->released != o->reason.lock)
		o->link = text_field(WAKER_ARGUMENT, WAKER_UNKNOWN);
	wait_reason_describe(&o->reasons, &o->reason,
			     interval && offcpu_interval_is_runnable(interval), o->link, p);
	if (o->length_ns)
		vec_push(&o->reasons.arguments, (struct field){ .key = bytes_of(LENGTH_ARGUMENT),
								.kind = VALUE_UNSIGNED,
								.bits = o->length_ns });
}

static struct field thread_field(const char *key, uint32_t tid)
{
	return (struct field){ .key = bytes_of(key), .kind = VALUE_UNSIGNED, .bits = tid };
}

/* `tid` is 0 unless the waker was sampled. */
static struct field waker_field(const struct switch_message *message, uint32_t tid)
{
	if (tid)
		return thread_field(WAKER_ARGUMENT, tid);
	return text_field(WAKER_ARGUMENT,
			  message->waker_kind == WAKER_IS_INTERRUPT ? WAKER_INTERRUPT
			  : message->waker_kind == WAKER_IS_OUTSIDE ? WAKER_OUTSIDE
								    : WAKER_UNKNOWN);
}

static struct error *emit_waker(struct offcpu_analysis *o, struct pending_sample *waker,
				const struct switch_message *message, uint32_t woken_tid,
				uint64_t length_ns)
{
	/* A signal can end a wait too, but it releases no lock. */
	if (message->waker_call != SYS_futex)
		o->reason.lock = 0;
	waker->sample.context.event =
		profile_find_event(o->profile, PROFILE_WAKEUP) - o->profile->events.items;
	waker->sample.period = MAX(length_ns, message->deferred.step_ns);
	o->length_ns = length_ns == waker->sample.period ? 0 : length_ns;
	o->link = woken_tid ? thread_field(WOKEN_ARGUMENT, woken_tid) : (struct field){ 0 };

	struct error *err = resolver_emit(o->resolver, waker);

	o->link = (struct field){ 0 };
	return err;
}

/* The waiter's own sample is yet to come, so its stack cannot say what it has waited for. */
static struct error *take_deferred_wakeup(struct offcpu_analysis *o, struct pending_sample *waker,
					  const struct switch_message *message)
{
	const struct deferred_wait *deferred = &message->deferred;
	struct deferred_waker *known = deferred_waker_of(o, message->wait.tid);

	o->reason = wait_reason_of_thread(&o->reasons, &message->wait, 0);
	/* From now on the sample has the time that the waiter's message will give. */
	waker->sample.time_ns = deferred->wake_ns;
	TRY(emit_waker(o, waker, message, known->local_tid, deferred->wake_ns - deferred->out_ns));
	known->waker_tid = waker->record.tid;
	known->wake_ns = deferred->wake_ns;
	known->lock = o->reason.lock ?: UINT64_MAX;
	return NULL;
}

/* The thread had timed out, had yet to leave its CPU, or had yet to write its sample of that. */
static struct error *take_early_wakeup(struct offcpu_analysis *o, struct offcpu_interval *interval,
				       const struct switch_message *message,
				       struct pending_sample *waker)
{
	if (interval)
		interval->is_woken = true;
	deferred_waker_of(o, message->wait.tid)->wake_ns = message->deferred.wake_ns;
	o->reason = wait_reason_of_thread(&o->reasons, &message->wait, 0);
	return waker && o->reason.lock ? emit_waker(o, waker, message, 0, 1) : NULL;
}

/* `waker` is NULL unless it was sampled. It stays consumed unless it has ended a known wait. */
static struct error *take_wakeup(struct offcpu_analysis *o, const struct record *record,
				 const struct switch_message *message, struct pending_sample *waker)
{
	struct offcpu_interval *interval =
		offcpu_tracker_find_blocked(&o->tracker, message->wait.tid, record->time_ns);

	if (!interval && message->deferred.out_ns)
		return waker ? take_deferred_wakeup(o, waker, message) : NULL;
	if (!interval || !interval->has_begun || record->time_ns <= interval->since_ns)
		return take_early_wakeup(o, interval, message, waker);
	o->link = waker_field(message, waker ? record->tid : 0);
	TRY(offcpu_tracker_wake(&o->tracker, interval, record->time_ns));
	if (message->waker_kind == WAKER_IS_INTERRUPT && o->reason.lock && !o->reason.is_shared)
		wait_program_follow_timeouts(o->program);
	if (!waker)
		return NULL;
	return emit_waker(o, waker, message, interval->tid, record->time_ns - interval->began_ns);
}

/* Emits the wait that a deferred sample is for: its blocked part and its time in the run queue. */
static struct error *emit_deferred(struct offcpu_analysis *o, struct held_sample *sample,
				   const struct switch_message *message)
{
	const struct deferred_wait *deferred = &message->deferred;
	const struct deferred_waker *known = deferred_waker_of(o, message->wait.tid);
	struct offcpu_interval interval;

	if (!offcpu_tracker_claim(&o->tracker, sample->record->tid, deferred->out_ns, &interval))
		return NULL;

	uint64_t wake_ns = MIN(MAX(deferred->wake_ns, interval.since_ns), interval.until_ns);
	uint64_t blocked_ns = wake_ns - interval.since_ns, queued_ns = interval.until_ns - wake_ns;
	/* BPF has compared its own figure, which is a little longer, with the threshold. */
	uint64_t drawn_ns = deferred->wake_ns ? deferred->wake_ns - deferred->out_ns : 0;
	double scale = drawn_ns < deferred->threshold_ns
			       ? 0
			       : MAX((double)deferred->step_ns / (double)drawn_ns, 1.0);
	/*
	 * Drawing both parts of a wait for a mutex together gives both the same holder. But if it
	 * blocked only briefly, its rare samples would weigh far too much.
	 */
	bool is_tied = message->is_mutex && queued_ns < deferred->step_ns &&
		       queued_ns / MAX_TIED_RATIO < drawn_ns;
	uint64_t queued_weight_ns = is_tied ? (uint64_t)((double)queued_ns * scale)
				    : queued_ns >= deferred->threshold_ns
					    ? MAX(queued_ns, deferred->step_ns)
					    : 0;
	bool is_waker_known = known->wake_ns == deferred->wake_ns;

	interval.switch_out = sample;
	interval.wait = message->wait;
	interval.has_wait = true;
	o->has_thinned = true;
	if (blocked_ns && scale > 0) {
		o->link = waker_field(message, is_waker_known ? known->waker_tid : 0);
		o->released = is_waker_known ? known->lock : 0;
		TRY(emit_weighted(o, &interval, wake_ns, blocked_ns,
				  (uint64_t)((double)blocked_ns * scale)));
		o->released = 0;
	}
	interval.is_woken = true;
	return queued_weight_ns
		       ? emit_weighted(o, &interval, interval.until_ns, queued_ns, queued_weight_ns)
		       : NULL;
}

/* The hook that deferring needs slows every system call a little, so it waits until it pays. */
static void count_switch(struct offcpu_analysis *o, uint64_t time_ns)
{
	if (time_ns > o->counted_ns + COUNTED_NS) {
		o->counted_ns = time_ns;
		o->switches = 0;
	}
	if (++o->switches == SWITCHES_TO_DEFER && !o->tracker.may_defer)
		o->tracker.may_defer = wait_program_defer(o->program);
}

static bool read_message(struct bytes data, struct switch_message *out)
{
	if (data.size >= sizeof(*out))
		memcpy(out, data.data, sizeof(*out));
	return data.size >= sizeof(*out);
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	struct offcpu_analysis *o = state_of(analysis);
	struct attachment attachment = attachment_of(record);
	struct switch_message message;

	if (o->is_removed)
		return NULL;
	if (record->kind == RECORD_SAMPLE)
		return attachment.type == ATTACHMENT_WAKEUP &&
				       read_message(attachment.data, &message)
			       ? take_wakeup(o, record, &message, NULL)
			       : NULL;
	if (record->kind == RECORD_LOST && o->tracker.may_defer)
		notify(&o->notifier,
		       "samples were lost, so some short waits are missing; raise -m");
	if (record->kind != RECORD_EVENT_REMOVED || record->removed_event != o->event_index)
		return offcpu_tracker_apply(&o->tracker, record);
	o->is_removed = true;
	wait_program_release(o->program);
	return offcpu_tracker_sweep(&o->tracker, record->time_ns, true);
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct offcpu_analysis *o = state_of(analysis);
	struct switch_message message = { .kind = MESSAGE_SWITCH_OUT };

	p->is_consumed = p->event == o->event;
	if (!p->is_consumed)
		offcpu_tracker_note_running(&o->tracker, p->record.tid);
	if (!p->is_consumed || o->is_removed)
		return NULL;

	bool has_message = read_message(p->record.sample.raw, &message);

	if (message.kind == MESSAGE_WAKEUP)
		return take_wakeup(o, &p->record, &message, p);

	SCOPED(drop_memory) struct held_sample *sample = resolver_hold(o->resolver, p);

	if (has_message) {
		deferred_waker_of(o, message.wait.tid)->local_tid = p->record.tid;
		count_switch(o, p->record.time_ns);
	}
	/* A 32-bit program numbers its system calls differently. */
	if (p->record.sample.regs_abi == PERF_SAMPLE_REGS_ABI_32 && message.wait.system_call >= 0)
		message.wait.system_call = MAX_SYSCALLS;
	if (message.deferred.out_ns)
		TRY(emit_deferred(o, sample, &message));
	if (has_message && message.wait.state &&
	    deferred_waker_of(o, message.wait.tid)->wake_ns > message.time_ns)
		message.wait.state = STATE_WAKING;
	if (message.kind == MESSAGE_SWITCH_OUT)
		offcpu_tracker_switch_out(&o->tracker, MOVE(sample),
					  has_message && message.wait.state ? &message.wait : NULL);
	return NULL;
}

static struct error *flush(struct analysis *analysis, uint64_t now_ns, bool at_end)
{
	struct offcpu_analysis *o = state_of(analysis);

	if (at_end && o->has_thinned)
		notify(&o->notifier,
		       "threads switched over 5,000 times a second on a CPU, so short waits were sampled and weighted, and lack kernel frames; their totals are estimates, and 'prof help waits' says more");
	return o->is_removed ? NULL : offcpu_tracker_sweep(&o->tracker, now_ns, at_end);
}

static void analysis_free(struct analysis *analysis)
{
	struct offcpu_analysis *o = state_of(analysis);

	offcpu_tracker_release(&o->tracker);
	forget_wakers(o);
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
				       .program = context->wait_program,
				       .notifier = context->notifier,
				       .event = event,
				       .event_index = event_index(context->events, event),
				       .reasons.tables = &context->profile->tables };
	offcpu_tracker_init(&o->tracker, (struct offcpu_tracker_ops){ .hold = hold, .emit = emit });
	return &o->analysis;
}
