/*
 * What BPF programs and the recorder agree on.
 *
 * A BPF program cannot add data to the sample that the kernel is about to write. So it writes an
 * attachment: a record of a bpf-output event, which goes into the same ring just ahead of the
 * sample. Every attachment starts with a __u64. Its low half is the type, and its high half
 * the nanoseconds that the program took, or 0.
 */
#pragma once

#include <linux/types.h>

/*
 * The attachments of one sample are written in this order. So an attachment whose type is not
 * higher than the previous one's belongs to the next sample. Insert a new type according to when
 * its program runs.
 */
enum attachment_type {
	ATTACHMENT_NONE,	  /* no data: it only orders a sample after its stack pieces */
	ATTACHMENT_WAKEUP,	  /* struct switch_message; for no sample */
	ATTACHMENT_CODE,	  /* struct code_description; many, and for no one sample */
	ATTACHMENT_STORED_LABELS, /* struct hit_labels */
	ATTACHMENT_HIT,		  /* struct hit_message */
	ATTACHMENT_STACK_PIECE,	  /* struct stack_piece and its bytes; there may be many */
	ATTACHMENT_RED_ZONE,	  /* struct memory_piece and its bytes */
	ATTACHMENT_VARIABLES, /* a struct variable_value for each local variable that is a label */
	ATTACHMENT_PYTHON_FRAMES, /* struct frames_head and its frames */
	ATTACHMENT_RUBY_FRAMES,
	ATTACHMENT_PHP_FRAMES,
	ATTACHMENT_SECOND_STACK, /* struct memory_piece: the stack that a runtime has switched away
				    from */
	ATTACHMENT_LABELS,	 /* struct message_head and its items */
	ATTACHMENT_TYPES,
};

/* The PERF_COUNT_SW_BPF_OUTPUT events. Each is opened once on each CPU. */
enum bpf_output {
	OUTPUT_SAMPLES, /* shares the ring of samples */
	OUTPUT_HITS,	/* shares the ring of probe hits */
	OUTPUT_STACKS,	/* has its own rings, so deep stacks cannot crowd out samples */
	/* For --off-cpu. Their records are samples, with stacks; only the first has kernel frames.
	 */
	OUTPUT_SWITCHES,
	OUTPUT_WAKERS,
	BPF_OUTPUTS,
};

enum {
	STACK_PIECE = 28 << 10,
	DEEPEST_STACK_COPY = 2 << 20,
	RED_ZONE_WORDS = 16,
};

struct memory_piece {
	__u64 address, size;
};

/* Part of a stack that the kernel's own copy misses. */
struct stack_piece {
	__u64 stack_pointer;
	__u64 address;
	__u32 size;
	__u16 number; /* from 0, so that a lost one shows */
	__u16 is_last;
};

/* Offsets of kernel fields, for programs that do without CO-RE: see lib/bpf/btf.h. */
struct kernel_offsets {
	__u32 mm_at, thread_pointer_at;			     /* in task_struct */
	__u32 start_code_at, start_stack_at, exe_file_at;    /* in mm_struct */
	__u32 inode_at, inode_number_at, file_size_at;	     /* in file, and then in inode */
	__u32 sp_at, vm_end_at;				     /* in pt_regs and vm_area_struct */
	__u32 state_at, tid_at, tgid_at, stack_at, files_at; /* in task_struct */
	__u32 fd_table_at, max_fds_at, fds_at, mode_at;	     /* from files_struct to an inode */
};

/*
 * The key under which a program finds its settings for a process, made from fields of the process's
 * mm_struct. Forked processes have the same key. A key with only the `program_` members set matches
 * every process that runs that program.
 */
struct mm_key {
	__u64 start_code, start_stack;
	__u64 program_inode, program_size;
};

/*
 * How to find a variable. TP is the thread pointer, [a] is the word at address a, and block(m) is
 * the thread's TLS block of module m.
 */
enum variable_location {
	AT_ADDRESS,	/* address */
	AT_POINTER,	/* [address] */
	AT_THREAD,	/* TP + offset */
	AT_THREAD_SLOT, /* TP + [address] + offset */
	AT_MODULE,	/* block([address]) + offset */
	AT_MODULE_SLOT, /* block([address]) + [address + 8] + offset */
	AT_DESCRIPTOR,	/* where the TLS descriptor at `address` leads, + offset */
	AT_GO_REGISTER, /* no variable: the goroutine is in a register */
};

/* Where a variable of the target is. lib/bpf/variable.h fills it in, and variable.bpf.h uses it. */
struct target_variable {
	__u64 address;
	__s64 offset;
	/*
	 * If the word at `guard_address` is not `guard`, the library has been unloaded. An address
	 * of 0 turns the check off.
	 */
	__u64 guard_address, guard;
	__u64 location;
};

/* The read-only data of stacks.bpf.c. */
struct stack_settings {
	__u32 extends_stacks, has_find_vma;
	struct kernel_offsets offsets;
};

/* A kernel address, and its name as %pS prints it: "name+0xOFFSET/0xSIZE [module]". */
struct kernel_symbol_query {
	__u64 address;
	char text[600];
};
