/*
 * Samples threads that wait, and the threads that wake them.
 *
 * Each of three hooks decides whether to take a sample, leaves its message in the thread's state,
 * and starts a chain of programs that read labels and frames (see lib/bpf/programs.h). The chain's
 * last program writes to a bpf-output event that asks for registers and a stack copy, so the kernel
 * takes an ordinary sample. The context-switches event itself asks for no stack, since the kernel
 * would walk that before it runs any program.
 *
 * on_switch() runs as a thread of the target leaves its CPU, and usually samples it. But with its
 * waker's, that takes over 10 us. So while a CPU switches very often, the decision is put off until
 * the wait's length is known. on_syscall_exit() then samples the thread, whose stack is still the
 * same: always after a long wait, and after a short one with a probability in proportion to it.
 *
 * on_waking() runs in the waker, for the whole machine, and ignores threads outside the target.
 */
#include "lib/analysis/offcpu/abi.h"
#include "lib/bpf/task.bpf.h"

#include <linux/futex.h>

enum {
	LARGEST_KERNEL_STACK = 32 << 10,
	FUTEX_CALL = IS_ARM64 ? 98 : 202,
	CONTENDED = 2,

	/* These counts are for one CPU in one window. */
	WINDOW_NS = 20000000,
	WAITS_TO_START_THINNING = 100,
	WAITS_TO_STOP_THINNING = 60,
	MOST_KEPT = 16,
	FEWEST_KEPT = 5,
	SHORTEST_STEP_NS = 20000,
};

OUTPUT_MAP(sample_output);
OUTPUT_MAP(switch_output);
OUTPUT_MAP(waker_output);
NEXT_PROGRAM_MAP(next_program);
NEXT_PROGRAM_MAP(next_wakeup_program);

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 15);
	__type(key, __u32);
	__type(value, struct thread_state);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wait_settings);
} settings SEC(".maps");

struct thinning {
	__u64 window_ns;
	__u32 waits, kept;
	__u32 step_ns; /* 0 if every wait is sampled at once */
};

/* By `is_mutex`, so that a flood of other waits does not thin out those for locks. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct thinning);
} thinnings SEC(".maps");

static __always_inline struct wait_settings current_settings(void)
{
	struct wait_settings *found = bpf_map_lookup_elem(&settings, &(__u32){ 0 });

	return found ? *found : (struct wait_settings){ 0 };
}

/* Notes that the current thread is in the target. NULL for a CPU's idle task. */
static __always_inline struct thread_state *current_thread(void)
{
	__u32 tid = bpf_get_current_pid_tgid();
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &tid);

	if (thread || !tid)
		return thread;
	bpf_map_update_elem(&threads, &tid, &(struct thread_state){ 0 }, BPF_NOEXIST);
	return bpf_map_lookup_elem(&threads, &tid);
}

static __always_inline __s32 system_call(void)
{
	__u32 at = IS_ARM64 ? kernel_offsets.sp_at + 32 : kernel_offsets.sp_at - 32;
	__s32 number = (__s32)user_register(at);

	if (!kernel_word(bpf_get_current_task() + kernel_offsets.mm_at))
		return KERNEL_THREAD;
	return number < 0 ? NO_SYSTEM_CALL : number;
}

/* One of the first three of the current system call. */
static __always_inline __u64 argument(int i)
{
	/* On arm64 the result replaces the first, of which orig_x0 keeps a copy. */
	if (IS_ARM64 && !i)
		return user_register(kernel_offsets.sp_at + 24);
	return user_register(IS_ARM64 ? 8 * i : kernel_offsets.sp_at - 40 - 8 * i);
}

static __always_inline __u32 file_mode(__u64 fd)
{
	__u64 files = kernel_word(bpf_get_current_task() + kernel_offsets.files_at);
	__u64 table = kernel_word(files + kernel_offsets.fd_table_at);

	if (!files || fd >> 31 || fd >= (__u32)kernel_word(table + kernel_offsets.max_fds_at))
		return 0;

	__u64 file = kernel_word(kernel_word(table + kernel_offsets.fds_at) + 8 * fd);

	if (!file)
		return 0;
	return (__u16)kernel_word(kernel_word(file + kernel_offsets.inode_at) +
				  kernel_offsets.mode_at);
}

static __always_inline void read_wait(struct switch_message *message)
{
	struct wait_message *wait = &message->wait;

	*message = (struct switch_message){
		.wait = { .system_call = system_call(),
			  .tid = bpf_get_current_pid_tgid(),
			  .state = kernel_word(bpf_get_current_task() + kernel_offsets.state_at) }
	};
	if (!wait->state)
		return;
#pragma unroll
	for (int i = 0; i < 3; i++)
		wait->arguments[i] = argument(i);
	if (wait->system_call != FUTEX_CALL)
		wait->file_mode = file_mode(wait->arguments[0]);
	else
		message->is_mutex = (__u32)wait->arguments[2] == CONTENDED ||
				    (wait->arguments[1] & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
}

static __always_inline struct thinning *thinning_of(const struct switch_message *message)
{
	return bpf_map_lookup_elem(&thinnings, &(__u32){ message->is_mutex });
}

/* Counts a wait, and returns the step at which it is to be thinned. */
static __always_inline __u32 choose_step(const struct switch_message *message, __u64 now_ns)
{
	struct thinning *t = thinning_of(message);

	if (!t)
		return 0;

	bool is_over = now_ns - t->window_ns >= WINDOW_NS;
	__u32 step_ns = t->step_ns;

	t->waits++;
	if (!step_ns && t->waits > WAITS_TO_START_THINNING)
		step_ns = 16 * SHORTEST_STEP_NS;
	else if (t->kept > MOST_KEPT)
		step_ns = 2 * step_ns < LONGEST_THINNED_NS ? 2 * step_ns : LONGEST_THINNED_NS;
	else if (!is_over)
		return step_ns;
	else if (t->waits < WAITS_TO_STOP_THINNING)
		step_ns = 0;
	else if (t->kept < FEWEST_KEPT && step_ns >= 2 * SHORTEST_STEP_NS)
		step_ns /= 2;
	*t = (struct thinning){ .window_ns = now_ns, .step_ns = step_ns };
	return step_ns;
}

/*
 * Whether the thread's deferred wait may count. The time since it was woken is more than it has
 * spent in the run queue, so the recorder has the last word.
 */
static __always_inline bool is_kept(const struct switch_message *last, __u64 now_ns)
{
	const struct deferred_wait *wait = &last->deferred;
	__u64 wake_ns = wait->wake_ns ?: wait->out_ns;

	if (!wait->out_ns ||
	    (wake_ns - wait->out_ns < wait->threshold_ns && now_ns - wake_ns < wait->threshold_ns))
		return false;

	struct thinning *thinning = thinning_of(last);

	if (thinning)
		thinning->kept++;
	return true;
}

static __always_inline bool defer(struct switch_message *message, __u64 now_ns)
{
	if (message->wait.system_call < 0 || !current_settings().may_defer)
		return false;

	__u32 step_ns = choose_step(message, now_ns);

	if (step_ns)
		message->deferred = (struct deferred_wait){
			.out_ns = now_ns,
			.threshold_ns = bpf_get_prandom_u32() % step_ns + 1,
			.step_ns = step_ns,
		};
	return step_ns;
}

SEC("perf_event")
int on_switch(void *context)
{
	struct thread_state *thread = current_thread();
	__u64 now_ns = bpf_ktime_get_ns();

	if (!thread)
		return 0;

	/* A system call may wait several times. One sample then serves this wait and the last. */
	bool is_owed = is_kept(&thread->last, now_ns);

	thread->outgoing = thread->last;
	read_wait(&thread->last);
	thread->is_blocked = thread->last.wait.state && thread->last.wait.state != STATE_WAKING;
	if (!is_owed && defer(&thread->last, now_ns))
		return 0;
	if (!is_owed)
		thread->outgoing = thread->last;
	else if (thread->last.wait.state)
		thread->outgoing.wait = thread->last.wait;
	thread->outgoing.kind = MESSAGE_SWITCH_OUT;
	thread->outgoing.time_ns = now_ns;
	bpf_tail_call(context, &next_program, 0);
	return 0;
}

/* Ends the chain of every sample, not only of those at context switches. */
SEC("perf_event")
int finish_sample(void *context)
{
	struct thread_state *thread = current_thread();

	if (!thread || thread->outgoing.kind != MESSAGE_SWITCH_OUT)
		return 1; /* let the sample be written */
	bpf_perf_event_output(context, &switch_output, BPF_F_CURRENT_CPU, &thread->outgoing,
			      sizeof(thread->outgoing));
	thread->outgoing.kind = 0;
	return 0;
}

/* Samples the current thread, which is waking a futex's waiter, unless waits are being thinned. */
static __always_inline void sample_futex_waker(void *context, __u32 tid)
{
	struct switch_message message = { 0 };
	const struct thinning *thinning = thinning_of(&message);

	/* The step is reviewed only at waits, so it outlasts the flood that has set it. */
	if (!thinning ||
	    (thinning->step_ns && bpf_ktime_get_ns() - thinning->window_ns < WINDOW_NS))
		return;

	struct thread_state *waker = current_thread();

	if (!waker)
		return;
	message.kind = MESSAGE_WAKEUP;
	message.wait.system_call = message.waker_call = FUTEX_CALL;
	message.wait.tid = tid;
	message.wait.arguments[0] = argument(0);
	message.wait.arguments[1] = argument(1);
	waker->outgoing = message;
	bpf_tail_call(context, &next_wakeup_program, 0);
}

/*
 * A waiter that has timed out stays in its futex's queue until it runs, so it may take the wake-up
 * that releases a lock. The scheduler then has nobody to wake, and on_waking() does not run. Only
 * the waiters for a private futex are sure to be in the target. Testing the result first spares
 * most system calls the rest.
 */
static __always_inline bool has_woken_silently(struct thread_state *thread, long result)
{
	bool has_woken = thread->has_woken;

	thread->has_woken = false;
	return !has_woken && result == 1 && current_settings().sees_timeouts &&
	       system_call() == FUTEX_CALL && (__u32)argument(1) == FUTEX_WAKE_PRIVATE;
}

SEC("raw_tp/sys_exit")
int on_syscall_exit(struct bpf_raw_tracepoint_args *context)
{
	struct thread_state *thread =
		bpf_map_lookup_elem(&threads, &(__u32){ bpf_get_current_pid_tgid() });

	if (!thread)
		return 0;
	if (has_woken_silently(thread, (long)context->args[1]) && !thread->last.deferred.out_ns)
		sample_futex_waker(context, 0);
	if (!thread->last.deferred.out_ns)
		return 0;

	bool is_owed = is_kept(&thread->last, bpf_ktime_get_ns());

	thread->outgoing = thread->last;
	thread->last.deferred.out_ns = 0;
	if (!is_owed)
		return 0;
	thread->outgoing.kind = MESSAGE_LATE;
	bpf_tail_call(context, &next_wakeup_program, 0);
	return 0;
}

/*
 * An interrupt's handler is not the doing of the thread that it has interrupted. It runs on a stack
 * of its own, except on x86-64 if it came from user code, where there is no system call.
 */
static __always_inline bool is_in_interrupt(void)
{
	volatile __u64 slot = 0;
	__u64 here;

	/* The verifier lets a pointer become a number only through memory. */
	slot = (__u64)&slot;
	here = kernel_word((__u64)&slot);
	return system_call() == NO_SYSTEM_CALL ||
	       here - kernel_word(bpf_get_current_task() + kernel_offsets.stack_at) >=
		       (IS_ARM64 ? LARGEST_KERNEL_STACK : LARGEST_KERNEL_STACK / 2);
}

static __always_inline enum waker_kind waker_kind(__u64 woken_task)
{
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 tid = ids;

	if (!tid || is_in_interrupt())
		return WAKER_IS_INTERRUPT;
	if (current_settings().has_whole_processes &&
	    ids >> 32 == (__u32)kernel_word(woken_task + kernel_offsets.tgid_at))
		return WAKER_IS_TARGET;
	return bpf_map_lookup_elem(&threads, &tid) ? WAKER_IS_TARGET : WAKER_IS_OUTSIDE;
}

static __always_inline void note_waker(void)
{
	struct thread_state *waker =
		bpf_map_lookup_elem(&threads, &(__u32){ bpf_get_current_pid_tgid() });

	if (waker && !is_in_interrupt())
		waker->has_woken = true;
}

SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
	__u32 tid = kernel_word(context->args[0] + kernel_offsets.tid_at);
	struct thread_state *woken = bpf_map_lookup_elem(&threads, &tid);

	if (woken && current_settings().sees_timeouts)
		note_waker();
	/*
	 * A thread can be woken before it has left its CPU. It has hardly waited, but the waker may
	 * have released a lock for which it has waited before, until a timeout. That is how the GIL
	 * changes hands.
	 */
	if (woken && !woken->is_blocked && system_call() == FUTEX_CALL &&
	    waker_kind(context->args[0]) == WAKER_IS_TARGET)
		sample_futex_waker(context, tid);
	if (!woken || !woken->is_blocked)
		return 0;

	struct deferred_wait *deferred = &woken->last.deferred;

	woken->is_blocked = false;
	deferred->wake_ns = bpf_ktime_get_ns();
	if (deferred->out_ns && deferred->wake_ns - deferred->out_ns < deferred->threshold_ns)
		return 0;
	woken->last.waker_kind = waker_kind(context->args[0]);

	struct {
		__u64 header;
		struct switch_message message;
	} attachment = { .message = woken->last };
	struct thread_state *waker =
		woken->last.waker_kind == WAKER_IS_TARGET ? current_thread() : NULL;

	attachment.message.kind = MESSAGE_WAKEUP;
	attachment.message.waker_call = system_call();
	if (waker) {
		waker->outgoing = attachment.message;
		bpf_tail_call(context, &next_wakeup_program, 0);
	}
	send_attachment(context, &sample_output, ATTACHMENT_WAKEUP, &attachment.header,
			sizeof(attachment.message));
	return 0;
}

/* Ends the chain of wake-ups and late samples. */
SEC("raw_tp")
int finish_wakeup(void *context)
{
	struct thread_state *thread = current_thread();

	if (!thread || thread->outgoing.kind < MESSAGE_LATE)
		return 0;
	bpf_perf_event_output(context, &waker_output, BPF_F_CURRENT_CPU, &thread->outgoing,
			      sizeof(thread->outgoing));
	thread->outgoing.kind = 0;
	return 0;
}

/* The thread's id may next be given to a thread outside the target. */
SEC("raw_tp/sched_process_free")
int on_free(struct bpf_raw_tracepoint_args *context)
{
	__u32 tid = kernel_word(context->args[0] + kernel_offsets.tid_at);

	bpf_map_delete_elem(&threads, &tid);
	return 0;
}
