/* What the recorder agrees on with the preloaded library, and with heap.bpf.c. */
#pragma once

#include <linux/types.h>

/* The mean bytes between samples, and ",watch" if the library is to write to WATCHED_ADDRESS. */
#define HEAP_VARIABLE "PROF_HEAP"

/*
 * An ordinary user cannot probe the library, but can watch an address. The library then maps a page
 * here, and writes to it with a block's size, address and the mean in rdi, rsi and rdx, and
 * WATCH_MAGIC in rcx. A size of 0 means that the block is freed.
 */
#define WATCHED_ADDRESS 0x3e5700001000
#define WATCH_MAGIC 0x70726f6668656170

enum {
	DEFAULT_HEAP_MEAN = 512 << 10
};

/* What a probed function does with its arguments. */
enum heap_role {
	HEAP_RETURN = 1, /* not a function, but the return instructions of all that allocate */
	HEAP_MALLOC,
	HEAP_CALLOC,
	HEAP_REALLOC,
	HEAP_MEMALIGN,
	HEAP_POSIX_MEMALIGN,
	HEAP_FREE,
	HEAP_COLLECTED, /* it takes a size, and its block is never seen to be freed */
};

/* The read-only data of heap.bpf.c. Registers are offsets in struct pt_regs. */
struct heap_settings {
	__u64 mean;
	__u32 arguments_at[3], go_argument_at, result_at, sp_at, pc_at, unused;
};

/* Its ATTACHMENT_HIT. A size of 0 means that the block is freed. */
struct heap_message {
	__u64 key; /* as in struct hit_message */
	__u64 size, address;
};

/*
 * An exponentially distributed number of bytes with that mean, which must be below 2^32. The gaps
 * between samples then have no memory, so a block's chance of being sampled depends on its size
 * alone. Integer arithmetic serves both BPF and a library that cannot use libm.
 */
static inline __attribute__((always_inline)) __u64 heap_draw_gap(__u64 mean, __u32 random)
{
	enum {
		BITS = 20,
		LN_2 = 726817 /* times 2^BITS */
	};
	__u64 value = random | 1, whole = 31, log = 0;

#ifdef __bpf__
#pragma unroll
#endif
	for (int shift = 16; shift; shift /= 2) {
		__u64 step = (((value >> (32 - shift)) - 1) >> 63) * shift;

		value <<= step;
		whole -= step;
	}
	/* Each squaring of the mantissa yields one more bit of its logarithm. */
#ifdef __bpf__
#pragma unroll
#endif
	for (int bit = 0; bit < BITS; bit++) {
		value = value * value >> 31;
		log = log << 1 | value >> 32;
		value >>= value >> 32;
	}
	return (mean * ((((32 - whole) << BITS) - log) * LN_2 >> BITS) >> BITS) + 1;
}
