#include "lib/analysis/offcpu/intervals.h"

#include "lib/analysis/offcpu/sleeper.h"
#include "lib/arch/host.h"
#include "lib/base/units.h"

#define SWEEP_EVERY_NS (500 * NS_PER_MS)
#define COUNT_AFTER_NS (50 * NS_PER_MS)

static void interval_free(struct offcpu_tracker *o, struct offcpu_interval *interval)
{
	if (!interval)
		return;
	if (map_get_pointer(&o->by_wait_tid, interval->wait.tid) == interval)
		map_remove(&o->by_wait_tid, interval->wait.tid);
	free(interval->snapshot);
	free(interval->switch_out);
	free(interval);
}

void offcpu_tracker_init(struct offcpu_tracker *o, struct offcpu_tracker_ops ops)
{
	*o = (struct offcpu_tracker){ .ops = ops };
}

void offcpu_tracker_release(struct offcpu_tracker *o)
{
	map_for(slot, &o->intervals)
		interval_free(o, slot->pointer);
	map_for(slot, &o->unsampled)
		interval_free(o, slot->pointer);
	map_release(&o->unsampled);
	map_release(&o->intervals);
	map_release(&o->by_wait_tid);
	map_release(&o->threads);
}

static void cancel_interval(struct offcpu_tracker *o, uint32_t tid)
{
	interval_free(o, map_get_pointer(&o->intervals, tid));
	map_remove(&o->intervals, tid);
}

void offcpu_tracker_note_running(struct offcpu_tracker *o, uint32_t tid)
{
	const struct offcpu_interval *interval = map_get_pointer(&o->intervals, tid);

	if (interval && interval->has_begun)
		cancel_interval(o, tid);
}

static struct offcpu_interval *interval_new(struct offcpu_tracker *o, uint32_t pid, uint32_t tid)
{
	struct offcpu_interval *interval = xcalloc(1, sizeof(*interval));

	interval->pid = pid;
	interval->tid = tid;
	interval_free(o, map_get_pointer(&o->intervals, tid));
	map_put_pointer(&o->intervals, tid, interval);
	map_put(&o->threads, tid, pid);
	return interval;
}

void offcpu_tracker_switch_out(struct offcpu_tracker *o, struct held_sample *sample,
			       const struct wait_message *wait)
{
	struct offcpu_interval *interval =
		interval_new(o, sample->record->pid, sample->record->tid);

	interval->switch_out = sample;
	if (!wait)
		return;
	interval->has_wait = true;
	interval->wait = *wait;
	interval->is_woken = wait->state == STATE_WAKING;
	if (wait->tid)
		map_put_pointer(&o->by_wait_tid, wait->tid, interval);
}

static struct offcpu_interval *begin_interval(struct offcpu_tracker *o, uint32_t pid, uint32_t tid,
					      uint64_t since_ns)
{
	struct offcpu_interval *interval = map_get_pointer(&o->intervals, tid);

	if (!interval || interval->has_begun)
		interval = interval_new(o, pid, tid);
	interval->has_begun = true;
	interval->began_ns = interval->since_ns = since_ns;
	return interval;
}

/* A sample of a thread that is asleep, read through /proc; or NULL. */
static struct held_sample *read_sleeper(struct offcpu_tracker *o, uint32_t pid, uint32_t tid,
					struct wait_message *wait)
{
	SCOPED(sleeper_release) struct sleeper sleeper = { 0 };

	if (!sleeper_read(&sleeper, pid, tid))
		return NULL;
	o->sleeper_layout = sleeper.layout;
	sleeper.record.layout = &o->sleeper_layout;
	*wait = sleeper.wait;

	SCOPED(drop_memory) struct held_sample *sample = o->ops.hold(o, &sleeper.record, wait);

	/* Holding it has read more of its memory, such as an interpreter's frames. */
	return sleeper_is_unchanged(&sleeper) ? MOVE(sample) : NULL;
}

/* Starts an interval for a thread whose switch-out was not recorded. */
static void adopt_thread(struct offcpu_tracker *o, uint32_t pid, uint32_t tid, uint64_t since_ns)
{
	struct wait_message wait;
	struct held_sample *sample = read_sleeper(o, pid, tid, &wait);

	if (sample)
		offcpu_tracker_switch_out(o, sample, &wait);
	begin_interval(o, pid, tid, since_ns);
}

static bool is_deferred(const struct offcpu_tracker *o, const struct offcpu_interval *interval)
{
	return o->may_defer && interval && interval->has_begun && !interval->switch_out &&
	       !interval->is_new_thread;
}

static struct error *emit_until(struct offcpu_tracker *o, struct offcpu_interval *interval,
				uint64_t until_ns, bool has_ended)
{
	if (!interval || !interval->has_begun || until_ns <= interval->since_ns)
		return NULL;
	TRY(o->ops.emit(o, interval, until_ns, has_ended));
	interval->since_ns = until_ns;
	return NULL;
}

struct offcpu_interval *offcpu_tracker_find_blocked(struct offcpu_tracker *o, uint32_t tid,
						    uint64_t time_ns)
{
	struct offcpu_interval *interval = map_get_pointer(&o->by_wait_tid, tid);

	if (!interval || offcpu_interval_is_runnable(interval) || interval->certain_ns > time_ns)
		return NULL;
	return interval;
}

struct error *offcpu_tracker_wake(struct offcpu_tracker *o, struct offcpu_interval *interval,
				  uint64_t time_ns)
{
	TRY(emit_until(o, interval, time_ns, false));
	interval->is_woken = true;
	return NULL;
}

static bool sleeps_at_switch_out(const struct offcpu_interval *interval)
{
	SCOPED(sleeper_release) struct sleeper now = { 0 };

	return interval->switch_out && sleeper_read(&now, interval->pid, interval->tid) &&
	       sample_register(&now.record, HOST_REG_SP) ==
		       sample_register(interval->switch_out->record, HOST_REG_SP) &&
	       sample_register(&now.record, HOST_REG_PC) ==
		       sample_register(interval->switch_out->record, HOST_REG_PC);
}

static void recheck_thread(struct offcpu_tracker *o, uint32_t pid, uint32_t tid)
{
	struct offcpu_interval *interval = map_get_pointer(&o->intervals, tid);

	if (interval && (!interval->has_begun ||
			 (!interval->certain_ns && interval->since_ns >= o->gap_until_ns)))
		return;
	if (interval && interval->timeslices &&
	    interval->timeslices == sleeper_count_timeslices(pid, tid)) {
		interval->certain_ns = 0;
		return;
	}
	if (!interval || !sleeps_at_switch_out(interval)) {
		cancel_interval(o, tid);
		adopt_thread(o, pid, tid, o->gap_until_ns);
		interval = map_get_pointer(&o->intervals, tid);
	}
	interval->began_ns = interval->since_ns = o->gap_until_ns;
	interval->timeslices = interval->timeslices_read_ns = 0;
	interval->certain_ns = sleeper_is_blocked(pid, tid) ? clock_now_ns() : UINT64_MAX;
}

static void recheck_if_due(struct offcpu_tracker *o, uint64_t now_ns)
{
	SCOPED(drop_vec) VEC(struct map_slot) threads = { 0 };

	if (!o->recheck_ns || now_ns < o->recheck_ns)
		return;
	o->recheck_ns = 0;
	o->rechecked_ns = now_ns;
	map_for(slot, &o->threads)
		vec_push(&threads, *slot);
	vec_for(thread, &threads)
		recheck_thread(o, thread->value, thread->key);
}

static struct error *apply_gap(struct offcpu_tracker *o, const struct record *gap)
{
	map_for(slot, &o->intervals) {
		struct offcpu_interval *interval = slot->pointer;

		if (interval->certain_ns <= gap->time_ns)
			TRY(emit_until(o, interval, gap->time_ns, false));
		/*
		 * An unchanged timeslice count proves that the thread slept through the gap only if
		 * the count was read before the gap began.
		 */
		if (interval->certain_ns > gap->time_ns && !o->recheck_ns)
			interval->timeslices = 0;
		if (interval->timeslices_read_ns > gap->time_ns)
			interval->timeslices = 0;
		interval->certain_ns = interval->has_begun ? UINT64_MAX : 0;
	}
	o->gap_until_ns = MAX(o->gap_until_ns, gap->gap_until_ns);
	/* An overloaded recorder sees one gap after another, and must not be slowed further. */
	o->recheck_ns = MAX(o->gap_until_ns, o->rechecked_ns + SWEEP_EVERY_NS);
	return NULL;
}

bool offcpu_tracker_claim(struct offcpu_tracker *o, uint32_t tid, uint64_t out_ns,
			  struct offcpu_interval *out)
{
	struct offcpu_interval *interval = map_get_pointer(&o->unsampled, tid);

	if (!interval || interval->began_ns < out_ns)
		return false;
	map_remove(&o->unsampled, tid);
	*out = *interval;
	interval_free(o, interval);
	return true;
}

/* A short interval that no sample has claimed was thinned out. The sample of a long one was lost.
 */
static struct error *drop_unsampled(struct offcpu_tracker *o, uint32_t tid)
{
	struct offcpu_interval *interval = map_get_pointer(&o->unsampled, tid);
	struct error *err = NULL;

	map_remove(&o->unsampled, tid);
	if (interval && interval->until_ns - interval->began_ns >= LONGEST_THINNED_NS)
		err = emit_until(o, interval, interval->until_ns, true);
	interval_free(o, interval);
	return err;
}

static struct error *apply_switch(struct offcpu_tracker *o, const struct record *record)
{
	struct offcpu_interval *interval = map_get_pointer(&o->intervals, record->tid);

	if (!record->context_switch.is_out) {
		/*
		 * The thread has been off the CPU since the gap ended, but it may have woken during
		 * the gap, so the stack of its switch-out sample is dropped.
		 */
		if (interval && interval->certain_ns > record->time_ns) {
			cancel_interval(o, record->tid);
			interval = begin_interval(o, record->pid, record->tid, o->gap_until_ns);
		}
		if (is_deferred(o, interval)) {
			TRY(drop_unsampled(o, record->tid));
			interval->until_ns = record->time_ns;
			map_remove(&o->intervals, record->tid);
			map_put_pointer(&o->unsampled, record->tid, interval);
			return NULL;
		}
		TRY(emit_until(o, interval, record->time_ns, true));
		cancel_interval(o, record->tid);
		return NULL;
	}
	/* The same context switch may be reported by two events. */
	if (interval && interval->has_begun && interval->cpu == record->cpu &&
	    record->time_ns - interval->since_ns < NS_PER_MS / 20)
		return NULL;
	interval = begin_interval(o, record->pid, record->tid, record->time_ns);
	interval->cpu = record->cpu;
	interval->was_preempted = record->context_switch.was_preempted;
	return NULL;
}

struct error *offcpu_tracker_apply(struct offcpu_tracker *o, const struct record *record)
{
	if (record->kind != RECORD_GAP)
		recheck_if_due(o, record->time_ns);
	/* Thread 0 is a CPU's idle time, and -1 a thread that has been reaped. */
	if (record->kind == RECORD_SWITCH && (int32_t)record->tid > 0)
		return apply_switch(o, record);
	if (record->kind == RECORD_OLD_THREAD)
		adopt_thread(o, record->pid, record->tid, record->time_ns);
	/*
	 * A new thread is runnable but off the CPU until it is first scheduled. The off-CPU event's
	 * own copy of PERF_RECORD_FORK is used, since only sampled threads have that event.
	 */
	if (record->kind == RECORD_FORK && record_repeats_sideband(record)) {
		struct offcpu_interval *interval =
			begin_interval(o, record->pid, record->tid, record->time_ns);

		interval->was_preempted = interval->is_new_thread = true;
	}
	if (record->kind == RECORD_EXIT) {
		TRY(drop_unsampled(o, record->tid));
		cancel_interval(o, record->tid);
		map_remove(&o->threads, record->tid);
	}
	return record->kind == RECORD_GAP ? apply_gap(o, record) : NULL;
}

static void count_timeslices(struct offcpu_tracker *o, uint64_t now_ns)
{
	if (now_ns < o->counted_ns + COUNT_AFTER_NS)
		return;
	o->counted_ns = now_ns;
	map_for(slot, &o->intervals) {
		struct offcpu_interval *interval = slot->pointer;

		if (!interval->has_begun || interval->timeslices_read_ns ||
		    interval->certain_ns > now_ns || now_ns < interval->since_ns + COUNT_AFTER_NS)
			continue;
		interval->timeslices = sleeper_count_timeslices(interval->pid, interval->tid);
		interval->timeslices_read_ns = clock_now_ns();
	}
}

/*
 * A thread may stay in a deferred wait for good, so its stack is read through /proc. Returns false
 * while that has yet to be confirmed.
 */
static bool find_deferred_stack(struct offcpu_tracker *o, struct offcpu_interval *interval,
				uint64_t now_ns)
{
	if (!interval->snapshot_ns) {
		interval->snapshot = read_sleeper(o, interval->pid, interval->tid, &interval->wait);
		interval->snapshot_ns = clock_now_ns();
	}
	if (now_ns <= interval->snapshot_ns)
		return false;
	interval->switch_out = MOVE(interval->snapshot);
	interval->has_wait = interval->switch_out;
	if (interval->has_wait && interval->wait.tid)
		map_put_pointer(&o->by_wait_tid, interval->wait.tid, interval);
	return true;
}

struct error *offcpu_tracker_sweep(struct offcpu_tracker *o, uint64_t now_ns, bool at_end)
{
	recheck_if_due(o, at_end ? UINT64_MAX : now_ns);
	count_timeslices(o, now_ns);
	if (!at_end && now_ns < o->swept_ns + SWEEP_EVERY_NS)
		return NULL;
	o->swept_ns = now_ns;
	map_for(slot, &o->intervals) {
		struct offcpu_interval *interval = slot->pointer;

		if (is_deferred(o, interval) && now_ns >= interval->began_ns + LONGEST_THINNED_NS &&
		    !find_deferred_stack(o, interval, now_ns) && !at_end)
			continue;
		if (at_end ? interval->certain_ns != UINT64_MAX
			   : interval->certain_ns <= now_ns &&
				     now_ns >= interval->since_ns + SWEEP_EVERY_NS)
			TRY(emit_until(o, interval, now_ns, false));
	}
	return NULL;
}
