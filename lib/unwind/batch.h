/*
 * Private to lib/unwind: walks a batch of stacks ahead of time, on a pool of threads.
 *
 * The threads only read: the address spaces and the rule cache do not change while they run. They
 * give up on a stack that needs anything but cached rules of the two usual shapes, and unwind()
 * then walks it as if there were no batch. So the result never depends on the number of threads.
 */
#pragma once

#include "lib/base/pool.h"
#include "lib/unwind/stride.h"

struct batch_walk {
	const struct address_space *space;
	uint64_t space_serial;
	struct user_state state;
	uint32_t worker, first, depth; /* its frames; `depth` is 0 unless the stack is complete */
};

/* Zeroed means empty. */
struct batch {
	VEC(struct batch_walk) walks;
	struct map by_stack; /* position + 1, by the address of the copy */
	const struct rule_cache *cache;
	struct {
		frame_list frames;
		struct stride stride;
		char padding[128]; /* keeps each thread's list in a cache line of its own */
	} workers[MAX_WORKERS];
};

void batch_clear(struct batch *batch);
void batch_add(struct batch *batch, const struct address_space *space,
	       const struct user_state *state);
void batch_run(struct batch *batch, const struct rule_cache *cache, struct pool *pool);

/* The complete walk of that very stack in that very address space, or NULL. */
const struct batch_walk *batch_find(const struct batch *batch, const struct address_space *space,
				    const struct user_state *state);

void batch_release(struct batch *batch);
