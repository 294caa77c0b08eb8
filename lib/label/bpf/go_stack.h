/*
 * A Go thread switches between its goroutine's stack and its own, and the kernel copies only the
 * current one. The top of the other is copied here, since the label reader has just found the
 * thread's m and g. It is sent as an attachment of its own, for the unwinder.
 */
#pragma once

#include "lib/bpf/task.bpf.h"

enum {
	ARM64_GOROUTINE_AT = 28 * 8, /* x28 in pt_regs */
	GO_SAVED_SP = 56,	     /* the offset of sched.sp in a g */
	GO_STACK_CHUNK = 2048,
	GO_STACK_CHUNKS = 7,
};

struct second_stack {
	__u64 header;
	struct memory_piece piece;
	__u8 bytes[GO_STACK_CHUNKS * GO_STACK_CHUNK];
};

/* Slot 0 is for samples and slot 1 for hits. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct second_stack);
} second_stacks SEC(".maps");

/* Appends bytes up to the next chunk boundary, so that a missing page loses no earlier bytes. */
__noinline int copy_go_stack_chunk(__u32 slot, __u64 end)
{
	struct second_stack *stack = bpf_map_lookup_elem(&second_stacks, &slot);

	if (!stack)
		return false;

	__u64 used = stack->piece.size, from = stack->piece.address + used;
	__u64 size = GO_STACK_CHUNK - (from & (GO_STACK_CHUNK - 1));

	if (from >= end || used > sizeof(stack->bytes) - GO_STACK_CHUNK ||
	    !read_user(stack->bytes + used, size, from))
		return false;
	stack->piece.size += size;
	return true;
}

__noinline int copy_go_second_stack(__u32 slot, __u64 m, __u64 user_g)
{
	struct second_stack *stack = bpf_map_lookup_elem(&second_stacks, &slot);
	__u64 sp = user_register(kernel_offsets.sp_at), bounds[2], g = user_g, end;

	if (!stack || stack->piece.size || !read_user(bounds, sizeof(bounds), user_g))
		return 0;
	end = bounds[1];
	if (sp >= bounds[0] && sp < bounds[1]) {
		__u64 system_top;

		/* The thread's own stack matters only if C code has called back into Go. */
		if (!read_user(&g, sizeof(g), m) ||
		    !read_user(&system_top, sizeof(system_top), g + 8))
			return 0;
		end = system_top + 2 * PAGE;
	}
	if (!read_user(&stack->piece.address, sizeof(stack->piece.address), g + GO_SAVED_SP))
		return 0;
	for (__u32 i = 0; i < GO_STACK_CHUNKS && copy_go_stack_chunk(slot, end); i++)
		continue;
	return 0;
}
