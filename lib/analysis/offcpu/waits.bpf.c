/*
 * Says why a thread blocks, and samples the thread that wakes it.
 *
 * on_sample() runs at each of the target's samples, including those at context switches. It notes
 * that the thread is in the target, and whether it is blocking.
 *
 * on_wakeup() runs at sched_waking, in the waker, for the whole machine. It does nothing unless the
 * woken thread is one of those. If the waker is in the target too, it starts the chain of wake-ups
 * (see lib/bpf/programs.h), which ends with sample_waker(). That writes to a bpf-output event that
 * asks for registers and a stack copy, so the kernel takes an ordinary sample of the waker.
 */
#include "lib/analysis/offcpu/abi.h"
#include "lib/bpf/task.bpf.h"

enum {
	LARGEST_KERNEL_STACK = 32 << 10
};

OUTPUT_MAP(sample_output);
OUTPUT_MAP(waker_output);
NEXT_PROGRAM_MAP(next_program);
NEXT_PROGRAM_MAP(next_hit_program);
NEXT_PROGRAM_MAP(next_wakeup_program);

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 16);
	__type(key, __u32);
	__type(value, __u32);
} threads SEC(".maps");

/* 1 if the target has all threads of its processes, even those that have yet to be sampled. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} has_whole_processes SEC(".maps");

static __always_inline __s32 system_call(void)
{
	__u32 at = IS_ARM64 ? kernel_offsets.sp_at + 32 : kernel_offsets.sp_at - 32;
	__s32 number = (__s32)user_register(at);

	if (!kernel_word(bpf_get_current_task() + kernel_offsets.mm_at))
		return KERNEL_THREAD;
	return number < 0 ? NO_SYSTEM_CALL : number;
}

static __always_inline __u32 file_mode(__u64 fd)
{
	__u64 files = kernel_word(bpf_get_current_task() + kernel_offsets.files_at);
	__u64 table = kernel_word(files + kernel_offsets.fd_table_at);

	if (!files || fd >= (__u32)kernel_word(table + kernel_offsets.max_fds_at))
		return 0;

	__u64 file = kernel_word(kernel_word(table + kernel_offsets.fds_at) + 8 * fd);

	if (!file)
		return 0;
	return (__u16)kernel_word(kernel_word(file + kernel_offsets.inode_at) +
				  kernel_offsets.mode_at);
}

static __always_inline void send_wait(void *context, __u32 tid, __u32 state)
{
	struct {
		__u64 header;
		struct wait_message wait;
	} message = { .wait = { .system_call = system_call(), .tid = tid, .state = state } };

#pragma unroll
	for (int i = 0; i < 3; i++)
		message.wait.arguments[i] =
			user_register(IS_ARM64 ? 8 * i : kernel_offsets.sp_at - 40 - 8 * i);
	if (message.wait.arguments[0] < 1 << 24)
		message.wait.file_mode = file_mode(message.wait.arguments[0]);
	send_attachment(context, &sample_output, ATTACHMENT_WAIT, &message.header,
			sizeof(message.wait));
}

SEC("perf_event")
int on_sample(void *context)
{
	__u32 tid = bpf_get_current_pid_tgid(), *known = bpf_map_lookup_elem(&threads, &tid);
	__u32 state = kernel_word(bpf_get_current_task() + kernel_offsets.state_at);
	__u32 now = state && state != STATE_WAKING ? THREAD_IS_BLOCKED : THREAD_RUNS;

	if (known)
		*known = now;
	else if (tid)
		bpf_map_update_elem(&threads, &tid, &now, BPF_ANY);
	if (state)
		send_wait(context, tid, state);
	bpf_tail_call(context, &next_program, 0);
	return 1; /* let the sample be written */
}

SEC("uprobe")
int on_hit(void *context)
{
	bpf_tail_call(context, &next_hit_program, 0);
	return 1;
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
	__u32 tid = ids, *is_whole = bpf_map_lookup_elem(&has_whole_processes, &(__u32){ 0 });

	if (!tid || is_in_interrupt())
		return WAKER_IS_INTERRUPT;
	if (is_whole && *is_whole &&
	    ids >> 32 == (__u32)kernel_word(woken_task + kernel_offsets.tgid_at))
		return WAKER_IS_TARGET;
	return bpf_map_lookup_elem(&threads, &tid) ? WAKER_IS_TARGET : WAKER_IS_OUTSIDE;
}

SEC("raw_tp/sched_waking")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
	__u32 tid = kernel_word(context->args[0] + kernel_offsets.tid_at);
	__u32 *state = bpf_map_lookup_elem(&threads, &tid);

	if (!state || *state != THREAD_IS_BLOCKED)
		return 0;
	*state = THREAD_RUNS;

	struct {
		__u64 header;
		struct wakeup_message wakeup;
	} message = { .wakeup = { tid, waker_kind(context->args[0]), 0 } };

	if (message.wakeup.waker_kind == WAKER_IS_TARGET)
		bpf_tail_call(context, &next_wakeup_program, 0);
	send_attachment(context, &sample_output, ATTACHMENT_WAKEUP, &message.header,
			sizeof(message.wakeup));
	return 0;
}

SEC("raw_tp")
int sample_waker(struct bpf_raw_tracepoint_args *context)
{
	struct wakeup_message wakeup = { kernel_word(context->args[0] + kernel_offsets.tid_at),
					 WAKER_IS_TARGET, (__s16)system_call() };

	bpf_perf_event_output(context, &waker_output, BPF_F_CURRENT_CPU, &wakeup, sizeof(wakeup));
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
