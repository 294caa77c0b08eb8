/*
 * The two files in which a JIT compiler names its code for perf: /tmp/perf-PID.map and jitdump.
 * Both are read while they grow, so each parser takes the new bytes and returns how many of them
 * were whole entries. The caller passes the rest again with the next piece.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/profile/jit_table.h"

/* A perf map has no timestamps, so its lines take effect from `time_ns`. */
size_t jit_map_parse(struct jit_table *table, struct bytes text, uint64_t time_ns);

/* The state of parsing one jitdump file. Make one with jit_dump_start(). */
struct jit_dump {
	int64_t clock_offset_ns; /* how far the writer's time namespace is ahead of the samples */
	bool has_our_clock;	 /* the samples use CLOCK_MONOTONIC, as the jitdump does */
	bool has_header;
	bool is_broken;
	uint32_t line_bias; /* what the writer has added to the addresses of lines */

	/* These records come before the load record of their function. */
	uint64_t lines_addr;
	struct buffer lines, eh_frame;
};

void jit_dump_release(struct jit_dump *dump);

static inline struct jit_dump jit_dump_start(bool has_our_clock, int64_t clock_offset_ns)
{
	return (struct jit_dump){ .clock_offset_ns = clock_offset_ns,
				  .has_our_clock = has_our_clock };
}

size_t jit_dump_parse(struct jit_dump *dump, struct jit_table *table, struct bytes bytes);
