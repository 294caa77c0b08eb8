/*
 * Makes a language's walker a late program (see lib/bpf/programs.h). Include it last, with
 * FRAMES_ATTACHMENT defined as that language's attachment type. A process that is in the `configs`
 * map always gets a message, so a missing one means that its frames were not read.
 */
#pragma once

enum {
	LONGEST_WALK_NS = 2000000
};

OUTPUT_MAP(sample_output);
OUTPUT_MAP(hit_output);
NEXT_PROGRAM_MAP(next_program);
NEXT_PROGRAM_MAP(next_hit_program);
NEXT_PROGRAM_MAP(next_wakeup_program);

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, struct mm_key);
	__type(value, struct interpreter_config);
} configs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct frame_walk);
} walks SEC(".maps");

/* Sets up the walk for the current thread. False if its process has no such interpreter. */
__noinline int claim_walk(struct frame_walk *w, __u32 slot)
{
	const struct interpreter_config *config = process_settings(&configs);
	__u64 ids = bpf_get_current_pid_tgid();

	if (!w || !config)
		return false;
	bpf_probe_read_kernel(&w->config, sizeof(w->config), config);
	if (w->config.is_relative) {
		__u64 start_code = mm_word(kernel_offsets.start_code_at);

		w->config.state.address += w->config.state.address ? start_code : 0;
		w->config.state.guard_address += w->config.state.guard_address ? start_code : 0;
	}
	w->slot = slot;
	w->pid = ids >> 32;
	w->tid = ids;
	w->process_key =
		hash_step(w->pid, kernel_word(bpf_get_current_task() + kernel_offsets.mm_at));
	w->start_ns = bpf_ktime_get_ns();
	w->thread_pointer = thread_pointer();
	w->head = (struct frames_head){ .ip = user_ip(),
					.stack_pointer = user_register(kernel_offsets.sp_at) };
	return true;
}

static __always_inline void send_frames(void *context, void *output, struct frame_walk *w)
{
	struct descriptions *descriptions = descriptions_of(w);
	bool has_more = true;
	__u64 size;

	start_walk(w);
	for (int round = 0; descriptions && has_more && round < WALK_ROUNDS; round++) {
		descriptions->size = 0;
		descriptions->language = FRAMES_ATTACHMENT;
		has_more = walk_round(w);
		size = descriptions->size;
		KEEP_BOUND(size);
		if (size <= sizeof(descriptions->bytes) && descriptions->size)
			send_attachment(context, output, ATTACHMENT_CODE, &descriptions->header,
					sizeof(descriptions->language) + size);
	}
	end_walk(w);
	size = w->config.variable_count * sizeof(struct variable_value);
	KEEP_BOUND(size);
	if (size <= sizeof(w->values) && w->config.variable_count)
		send_attachment(context, output, ATTACHMENT_VARIABLES, &w->values_header, size);

	/* A walk that seems to take longer was preempted. */
	__u64 cost_ns = bpf_ktime_get_ns() - w->start_ns;

	size = w->head.count * sizeof(struct managed_frame);
	KEEP_BOUND(size);
	if (size <= sizeof(w->frames))
		send_timed_attachment(context, output, FRAMES_ATTACHMENT,
				      cost_ns < LONGEST_WALK_NS ? cost_ns : 0, &w->header,
				      sizeof(w->head) + size);
}

static __always_inline void run_walk(void *context, void *output, __u32 slot)
{
	struct frame_walk *w = bpf_map_lookup_elem(&walks, &(__u32){ slot });

	/* The handling of a hit can be preempted by another on the same CPU. */
	if (!w || __sync_lock_test_and_set(&w->is_busy, 1))
		return;
	if (claim_walk(w, slot))
		send_frames(context, output, w);
	w->is_busy = 0;
}

SEC("perf_event")
int on_sample(void *context)
{
	run_walk(context, &sample_output, 0);
	bpf_tail_call(context, &next_program, 0);
	return 1; /* let the sample be written */
}

SEC("uprobe")
int on_hit(void *context)
{
	run_walk(context, &hit_output, 1);
	bpf_tail_call(context, &next_hit_program, 0);
	return 1;
}

SEC("raw_tp")
int on_wakeup(void *context)
{
	run_walk(context, &sample_output, 0);
	bpf_tail_call(context, &next_wakeup_program, 0);
	return 0;
}
