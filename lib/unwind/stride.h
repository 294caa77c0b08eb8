/*
 * Private to lib/unwind: the inner loop of a walk, for frames whose cached rule has one of the two
 * usual shapes. Most frames of a stack were in the last one too. Taking their rules from there
 * spares a hash look-up for each, and lets the CPU fetch many return addresses at once.
 */
#pragma once

#include "lib/unwind/rules.h"
#include "lib/unwind/walk.h"

enum {
	DEEPEST_STACK = 1 << 16
};

typedef VEC(struct unwound_frame) frame_list;

struct known_step {
	uint64_t sp, addr;
	const struct mapping *mapping;
	union rule rule;
};

typedef VEC(struct known_step) step_list;

/* Zeroed means empty. */
struct stride {
	uint64_t space_serial;
	step_list last, current; /* leaf first */
	size_t next;		 /* the first step of `last` that the walk has not passed */
};

/* Call it before each stack. */
void stride_begin(struct stride *stride, const struct walk *walk);

/*
 * Appends frames, and moves the walk, for as long as that is simple. It never stops the walk, and
 * only reads the cache. Returns the number of frames, which is at most `room`.
 */
size_t stride_on(struct stride *stride, const struct rule_cache *cache, struct walk *walk,
		 frame_list *frames, size_t room);

void stride_release(struct stride *stride);
