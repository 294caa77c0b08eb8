/* What a late program (see programs.h) reads of the current task in the kernel. */
#pragma once

#include "lib/bpf/helpers.bpf.h"

/* programs_load_late() sets it. */
const volatile struct kernel_offsets kernel_offsets;

/* `offset` is in struct pt_regs. */
static __always_inline __u64 user_register(__u32 offset)
{
	return kernel_word(bpf_task_pt_regs(bpf_get_current_task_btf()) + offset);
}

static __always_inline __u64 user_ip(void)
{
	return user_register(IS_ARM64 ? kernel_offsets.sp_at + 8 : kernel_offsets.sp_at - 24);
}

static __always_inline __u64 thread_pointer(void)
{
	return kernel_word(bpf_get_current_task() + kernel_offsets.thread_pointer_at);
}

/* Reads the word at `offset` in the task's mm_struct. */
static __always_inline __u64 mm_word(__u32 offset)
{
	return kernel_word(kernel_word(bpf_get_current_task() + kernel_offsets.mm_at) + offset);
}

/* Looks up the current process in a map whose keys are struct mm_key. */
static __always_inline void *process_settings(void *map)
{
	struct mm_key key = { .start_code = mm_word(kernel_offsets.start_code_at),
			      .start_stack = mm_word(kernel_offsets.start_stack_at) };
	void *settings = bpf_map_lookup_elem(map, &key);

	if (settings)
		return settings;

	__u64 inode = kernel_word(mm_word(kernel_offsets.exe_file_at) + kernel_offsets.inode_at);

	key = (struct mm_key){ .program_inode = kernel_word(inode + kernel_offsets.inode_number_at),
			       .program_size = kernel_word(inode + kernel_offsets.file_size_at) };
	return inode ? bpf_map_lookup_elem(map, &key) : NULL;
}
