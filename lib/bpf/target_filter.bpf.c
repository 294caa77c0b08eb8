/*
 * For --per-cpu-timers: drops the samples of CPU-wide events that are not in the target.
 *
 * A task is in the target if it, or its process's main thread, has an entry in task-local storage.
 * prof adds the first processes, and each fork gives the child an entry. The kernel frees an entry
 * with its task, so neither a reused pid nor a pid namespace can mislead the filter.
 */
#include "lib/bpf/helpers.bpf.h"

struct task_struct {
	struct task_struct *group_leader;
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, int);
} targets SEC(".maps");

NEXT_PROGRAM_MAP(next_program);

static __always_inline bool is_target(struct task_struct *task)
{
	return bpf_task_storage_get(&targets, task, NULL, 0) ||
	       bpf_task_storage_get(&targets, task->group_leader, NULL, 0);
}

/* The tracepoint's arguments are the parent and the child. */
SEC("tp_btf/sched_process_fork")
int on_fork(struct task_struct **arguments)
{
	if (is_target(arguments[0]))
		bpf_task_storage_get(&targets, arguments[1], NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}

SEC("perf_event")
int filter_sample(void *context)
{
	if (!is_target(bpf_get_current_task_btf()))
		return 0; /* the kernel writes no sample, and copies no stack */
	bpf_tail_call(context, &next_program, 0);
	return 1;
}
