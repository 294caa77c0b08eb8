/* The few kernel fields that the BPF programs read. libbpf finds their offsets as it loads. */
#pragma once

#include "lib/bpf/helpers.bpf.h"
#include "lib/label/bpf/abi.h"

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode {
	unsigned long i_ino;
	long long i_size;
};

struct file {
	struct inode *f_inode;
};

struct mm_struct {
	unsigned long start_code, start_stack;
	struct file *exe_file;
};

#ifdef __TARGET_ARCH_arm64
struct pt_regs {
	__u64 regs[31], sp, pc;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#else
struct pt_regs {
	unsigned long ip, sp;
};

struct thread_struct {
	unsigned long fsbase;
};
#endif

struct task_struct {
	struct mm_struct *mm;
	struct thread_struct thread;
};

#pragma clang attribute pop

#define KERNEL_FIELD(field)                                                       \
	({                                                                        \
		__typeof__(field) value_ = 0;                                     \
		bpf_probe_read_kernel(&value_, sizeof(field),                     \
				      __builtin_preserve_access_index(&(field))); \
		value_;                                                           \
	})

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct pt_regs *user_registers(void)
{
	return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

static __always_inline __u64 thread_pointer(void)
{
#ifdef __TARGET_ARCH_arm64
	return KERNEL_FIELD(current_task()->thread.uw.tp_value);
#else
	return KERNEL_FIELD(current_task()->thread.fsbase);
#endif
}

static __always_inline __u64 user_ip(void)
{
#ifdef __TARGET_ARCH_arm64
	return KERNEL_FIELD(user_registers()->pc);
#else
	return KERNEL_FIELD(user_registers()->ip);
#endif
}
