/*
 * Tracks each thread's time off the CPU.
 *
 * PERF_RECORD_SWITCH says when a thread leaves a CPU and when it comes back. Where the user may
 * sample the kernel, a context-switches event also samples the thread just before it leaves. The
 * interval becomes one sample with that stack and those labels. A long interval is emitted in
 * parts, so that live views see it.
 *
 * When a ring overflows, any thread may have woken or slept unseen. After such a gap each thread is
 * looked up in /proc. One that has not been on a CPU since before the gap loses nothing. For the
 * others the gap is left out, and their time counts again from its end.
 */
#pragma once

#include "lib/analysis/offcpu/abi.h"
#include "lib/resolve/pending.h"

/* A thread that is off its CPU, or about to be. */
struct offcpu_interval {
	uint32_t pid, tid, cpu;
	bool has_begun, was_preempted;
	bool has_wait, is_woken, is_new_thread;
	uint64_t began_ns;
	uint64_t since_ns; /* the time before this has been emitted */
	uint64_t until_ns; /* once it has ended */
	struct wait_message wait;
	struct held_sample *switch_out; /* taken as the thread left; may be NULL */

	/*
	 * For a long wait whose sample was deferred: a stack from /proc, which is that of this wait
	 * if the records up to `snapshot_ns` do not end it.
	 */
	struct held_sample *snapshot;
	uint64_t snapshot_ns;

	/* How often the thread has been scheduled, read from /proc once the interval is long. */
	uint64_t timeslices, timeslices_read_ns;

	/*
	 * After a gap, the thread may have woken without a record. The interval is trusted again
	 * once the records up to this time have arrived and none has ended it. The value is
	 * UINT64_MAX if only the thread's next switch-in can settle that, and 0 if there is no
	 * doubt.
	 */
	uint64_t certain_ns;
};

static inline bool offcpu_interval_is_runnable(const struct offcpu_interval *interval)
{
	return interval->was_preempted || interval->is_woken;
}

struct offcpu_tracker;

/* The tracker's owner embeds it, and finds its own state in these with CONTAINER_OF(). */
struct offcpu_tracker_ops {
	/* Copies a sample record that was made from /proc, and sets the `tid` of its wait. */
	struct held_sample *(*hold)(struct offcpu_tracker *tracker, const struct record *record,
				    struct wait_message *wait);
	/* Makes a sample for the time from the interval's `since_ns` to `until_ns`. */
	struct error *(*emit)(struct offcpu_tracker *tracker,
			      const struct offcpu_interval *interval, uint64_t until_ns,
			      bool has_ended);
};

struct offcpu_tracker {
	struct offcpu_tracker_ops ops;
	bool may_defer;	      /* the sample of an interval may come after its end, or never */
	struct map unsampled; /* by tid: the last such interval; `since_ns` to `until_ns` */

	struct map intervals;	/* by tid */
	struct map by_wait_tid; /* the same, by the tid that BPF knows */
	struct map threads;	/* the pid of each living thread that has been seen, by tid */
	struct record_layout sleeper_layout;
	uint64_t swept_ns, counted_ns;
	uint64_t gap_until_ns;
	uint64_t recheck_ns; /* when to look the threads up after a gap, or 0 */
	uint64_t rechecked_ns;
};

void offcpu_tracker_init(struct offcpu_tracker *tracker, struct offcpu_tracker_ops ops);
void offcpu_tracker_release(struct offcpu_tracker *tracker);

/* Takes over the sample of a thread that is leaving its CPU. `wait` may be NULL. */
void offcpu_tracker_switch_out(struct offcpu_tracker *tracker, struct held_sample *sample,
			       const struct wait_message *wait);

/* The interval that a wake-up at `time_ns` ends, or NULL. `tid` is as in struct wait_message. */
struct offcpu_interval *offcpu_tracker_find_blocked(struct offcpu_tracker *tracker, uint32_t tid,
						    uint64_t time_ns);

/* Emits the time for which the thread was blocked. From now on it is in the run queue. */
struct error *offcpu_tracker_wake(struct offcpu_tracker *tracker, struct offcpu_interval *interval,
				  uint64_t time_ns);

/*
 * For a sample that was deferred at `out_ns`: removes the interval that it is for, and copies that
 * to `out`. False if it is not known.
 */
bool offcpu_tracker_claim(struct offcpu_tracker *tracker, uint32_t tid, uint64_t out_ns,
			  struct offcpu_interval *out);

/* Forgets the interval of a thread that turns out to be running. */
void offcpu_tracker_note_running(struct offcpu_tracker *tracker, uint32_t tid);

/* Handles context switches, forks, threads that predate the recording, exits and gaps. */
struct error *offcpu_tracker_apply(struct offcpu_tracker *tracker, const struct record *record);

/* Emits off-CPU time up to `now_ns`: for every interval if `at_end`, else only for long ones. */
struct error *offcpu_tracker_sweep(struct offcpu_tracker *tracker, uint64_t now_ns, bool at_end);
