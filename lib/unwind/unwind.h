/* Turns a thread's registers and a copy of its stack into frames. */
#pragma once

#include "lib/base/pool.h"
#include "lib/process/space.h"
#include "lib/profile/stack_end.h"
#include "lib/record/user_state.h"
#include "lib/unwind/stats.h"
#include "lib/unwind/walk.h"

enum unwinder_kind {
	UNWINDER_RULES, /* libdw's CFI, packed into cached rules */
	UNWINDER_LIBUNWIND,
};

/* Borrowed from the unwinder until its next use. */
struct unwound {
	const struct unwound_frame *frames; /* leaf first */
	size_t depth;
	uint64_t stack_addr; /* of the copy's first byte */
	enum stack_end end;
};

struct unwind_extension;

/* It knows only native code. runtimes_new_unwinder() makes one that knows the runtimes too. */
struct unwinder *unwinder_new(enum unwinder_kind kind);
void unwinder_free(struct unwinder *unwinder);

/*
 * Call it before the first unwind(). Extensions are asked in the order in which they were added.
 * One that has no create() is given `shared_state`.
 */
void unwinder_add_extension(struct unwinder *unwinder, const struct unwind_extension *extension,
			    void *shared_state);

/* All spaces given to one unwinder must take their objects from one store. */
struct unwound unwind(struct unwinder *unwinder, const struct address_space *space,
		      const struct user_state *state);

/* Whether the address is in a thread's outermost function, such as _start. */
bool unwinder_is_outermost(struct unwinder *unwinder, const struct address_space *space,
			   uint64_t runtime_addr);

/* Call it before the object is freed. */
void unwinder_forget(struct unwinder *unwinder, const struct object *object);

const struct unwind_stats *unwinder_stats(const struct unwinder *unwinder);

/*
 * To have stacks walked ahead of time by a pool's threads, begin a batch, add the stacks and run
 * it. unwind() then finds the results by itself. Begin another before the stack copies are freed.
 */
void unwinder_begin_batch(struct unwinder *unwinder);
void unwinder_add_to_batch(struct unwinder *unwinder, const struct address_space *space,
			   const struct user_state *state);
void unwinder_run_batch(struct unwinder *unwinder, struct pool *pool);
