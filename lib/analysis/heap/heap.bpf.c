/*
 * Samples the allocations of a process that has no preloaded library. It runs at the entries of the
 * allocator's functions and at their return instructions, and drops every hit except the return of
 * a sampled block and the entry that frees one.
 */
#include "lib/analysis/heap/abi.h"
#include "lib/bpf/helpers.bpf.h"
#include "lib/probe/hit_abi.h"

const volatile struct heap_settings settings;

OUTPUT_MAP(hit_output);
NEXT_PROGRAM_MAP(next_hit_program);

/* An enum heap_role for each probe's number. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, HIT_MAX_PROBES);
	__type(key, __u32);
	__type(value, __u32);
} roles SEC(".maps");

struct thread_state {
	__u64 bytes_left; /* 0 until the thread has drawn its first gap */

	/* The call that the thread is in; `sp` is 0 if there is none. */
	__u64 sp, probe;
	__u64 sampled_size, result_at;
	__u64 deeper_entries;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} threads SEC(".maps");

struct block_key {
	__u64 pid, address;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 19);
	__type(key, struct block_key);
	__type(value, __u8);
} blocks SEC(".maps");

struct hit {
	void *context;
	__u64 registers;
	__u32 probe;
};

static __always_inline __u64 argument(const struct hit *hit, int i)
{
	return kernel_word(hit->registers + settings.arguments_at[i]);
}

static __always_inline struct block_key key_of(__u64 address)
{
	return (struct block_key){ bpf_get_current_pid_tgid() >> 32, address };
}

static __always_inline int keep(const struct hit *hit, __u64 size, __u64 address)
{
	struct {
		__u64 header;
		struct heap_message message;
	} attachment = { .message = { hit_site_key(hit->probe,
						   kernel_word(hit->registers + settings.pc_at)),
				      size, address } };

	send_attachment(hit->context, &hit_output, ATTACHMENT_HIT, &attachment.header,
			sizeof(attachment.message));
	if (size)
		bpf_tail_call(hit->context, &next_hit_program, 0);
	return 1;
}

static __always_inline int release(const struct hit *hit, __u64 address)
{
	struct block_key key = key_of(address);

	if (!bpf_map_lookup_elem(&blocks, &key) || bpf_map_delete_elem(&blocks, &key))
		return 0;
	return keep(hit, 0, address);
}

__noinline __u64 draw_gap(void)
{
	return heap_draw_gap(settings.mean, bpf_get_prandom_u32());
}

static __always_inline bool is_sampled(struct thread_state *thread, __u64 size)
{
	if (!thread->bytes_left)
		thread->bytes_left = draw_gap();

	bool reaches_sample = size >= thread->bytes_left;

	thread->bytes_left = reaches_sample ? 0 : thread->bytes_left - size;
	return reaches_sample;
}

static __always_inline int leave(const struct hit *hit, struct thread_state *thread, __u64 sp)
{
	if (sp < thread->sp || !thread->sp)
		return 0;

	bool is_own_return = sp == thread->sp;
	__u64 address = kernel_word(hit->registers + settings.result_at);

	thread->sp = 0;
	if (!is_own_return || !thread->sampled_size)
		return 0;
	if (thread->result_at && ((__u32)address || !read_user(&address, 8, thread->result_at)))
		return 0;
	if (!address)
		return 0;

	struct block_key key = key_of(address);
	bool is_followed = !bpf_map_update_elem(&blocks, &key, &(__u8){ 1 }, BPF_ANY);

	return keep(hit, thread->sampled_size, is_followed ? address : 0);
}

/* Whether the allocator is calling itself, or has jumped from one of its functions to another. */
static __always_inline bool is_nested(const struct hit *hit, struct thread_state *thread, __u64 sp)
{
	enum {
		MOST_NESTED_CALLS =
			4 /* more mean that the return was missed, as after an exception */
	};

	return (sp < thread->sp || (sp == thread->sp && hit->probe != thread->probe)) &&
	       thread->deeper_entries++ < MOST_NESTED_CALLS;
}

SEC("uprobe")
int on_allocator(void *context)
{
	/* The verifier lets a pointer become a number only through memory. */
	const struct hit hit = { context, kernel_word((__u64)&context),
				 bpf_get_attach_cookie(context) };
	const __u32 *known = bpf_map_lookup_elem(&roles, &(__u32){ hit.probe });
	__u32 role = known ? *known : 0;

	if (role == HEAP_FREE)
		return release(&hit, argument(&hit, 0));

	struct thread_state *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(),
							   NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 sp = kernel_word(hit.registers + settings.sp_at), size;

	if (!thread || !role)
		return 0;
	if (role == HEAP_RETURN)
		return leave(&hit, thread, sp);
	if (role == HEAP_COLLECTED) {
		size = kernel_word(hit.registers + settings.go_argument_at);
		return is_sampled(thread, size) ? keep(&hit, size, 0) : 0;
	}
	if (is_nested(&hit, thread, sp))
		return 0;
	size = role == HEAP_MALLOC	     ? argument(&hit, 0)
	       : role == HEAP_CALLOC	     ? argument(&hit, 0) * argument(&hit, 1)
	       : role == HEAP_POSIX_MEMALIGN ? argument(&hit, 2)
					     : argument(&hit, 1);
	thread->sp = sp;
	thread->probe = hit.probe;
	thread->deeper_entries = 0;
	thread->sampled_size = is_sampled(thread, size) ? size : 0;
	thread->result_at = role == HEAP_POSIX_MEMALIGN ? argument(&hit, 0) : 0;
	return role == HEAP_REALLOC ? release(&hit, argument(&hit, 0)) : 0;
}
