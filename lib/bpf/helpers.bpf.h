/* What all BPF programs include. It is not for the recorder's own code. */
#pragma once

#include "lib/bpf/abi.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

char licence[] SEC("license") = "Dual MIT/GPL";

#ifdef __TARGET_ARCH_arm64
#define IS_ARM64 true
#else
#define IS_ARM64 false
#endif

enum {
	PAGE = 4096
};

/* The loader connects maps such as sample_output to their events: see enum bpf_output. */
#define OUTPUT_MAP(name)                                     \
	struct {                                             \
		__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY); \
		__uint(key_size, 4);                         \
		__uint(value_size, 4);                       \
	} name SEC(".maps")

/*
 * A program in the chain of samples ends with bpf_tail_call(context, &next_program, 0). One in the
 * chain of hits or of wake-ups does the same with next_hit_program or next_wakeup_program.
 */
#define NEXT_PROGRAM_MAP(name)                         \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY); \
		__uint(max_entries, 1);                \
		__uint(key_size, 4);                   \
		__uint(value_size, 4);                 \
	} name SEC(".maps")

/* Sends the `size` bytes that follow `*header`, which it sets. False if the ring is full. */
static __always_inline bool send_timed_attachment(void *context, void *output,
						  enum attachment_type type, __u64 cost_ns,
						  __u64 *header, __u64 size)
{
	*header = cost_ns << 32 | type;
	return !bpf_perf_event_output(context, output, BPF_F_CURRENT_CPU, header,
				      sizeof(*header) + size);
}

static __always_inline bool send_attachment(void *context, void *output, enum attachment_type type,
					    __u64 *header, __u64 size)
{
	return send_timed_attachment(context, output, type, 0, header, size);
}

/* 0 if it cannot be read. */
static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* A program cannot wait for a page to be faulted in, so any read may fail. */
static __always_inline bool read_user(void *to, __u32 size, __u64 address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}
