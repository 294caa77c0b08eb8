/*
 * What BPF programs and the recorder agree on.
 *
 * A BPF program cannot add data to the sample that the kernel is about to write. So it writes an
 * attachment: a record of a bpf-output event, which goes into the same ring just ahead of the
 * sample. Every attachment starts with a __u64 that gives its type.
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
	ATTACHMENT_STORED_LABELS, /* struct hit_labels */
	ATTACHMENT_HIT,		  /* struct hit_message */
	ATTACHMENT_STACK_PIECE,	  /* struct stack_piece and its bytes; there may be many */
	ATTACHMENT_RED_ZONE,	  /* struct memory_piece and its bytes */
	ATTACHMENT_SECOND_STACK,  /* likewise: the stack that a runtime has switched away from */
	ATTACHMENT_LABELS,	  /* struct message_head and its items */
	ATTACHMENT_TYPES,
};

/* The PERF_COUNT_SW_BPF_OUTPUT events. Each is opened once on each CPU. */
enum bpf_output {
	OUTPUT_SAMPLES, /* shares the ring of samples */
	OUTPUT_HITS,	/* shares the ring of probe hits */
	OUTPUT_STACKS,	/* has its own rings, so deep stacks cannot crowd out samples */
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
	__u32 mm_at, thread_pointer_at;		/* in task_struct */
	__u32 start_stack_at, sp_at, vm_end_at; /* in mm_struct, pt_regs and vm_area_struct */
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
