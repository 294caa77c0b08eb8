/*
 * How a language runtime teaches the unwinder about frames that CFI does not describe. An extension
 * can take part in two ways, and the unwinder calls it for no other frame:
 *
 * - For code in a file, find_rule() is asked once for each address, before the CFI. Its rule is
 *   cached like any other, and step() then applies it in each sample.
 * - For code in anonymous memory, step_anonymous() is asked before the frame pointer is followed.
 *
 * An extension reads and moves the walk with the functions of walk.h. It reaches the unwinder as
 * the `unwind` member of its struct runtime_ops.
 */
#pragma once

#include "lib/record/user_state.h"
#include "lib/unwind/walk.h"

enum step_result {
	STEP_DECLINED, /* the frame is not this runtime's, and the walk is unchanged */
	STEP_MOVED,    /* the walk is now in the caller */
	STEP_STOPPED,  /* the stack ends here, and walk_stop() has been told why */
};

/*
 * Any member may be NULL. `state` is what create() returned, so that each unwinder has its own.
 * Without create(), it is the runtime's state.
 */
struct unwind_extension {
	void *(*create)(void);
	void (*free)(void *state);

	/* Called once for each sample, before its first step. */
	void (*begin_sample)(void *state, const struct user_state *user);

	/* Called before each attempt to walk the sample's stack. Only the last attempt counts. */
	void (*begin_walk)(void *state);

	/* False if the address is not this runtime's. RULE_EXTENSION asks for a call of step(). */
	bool (*find_rule)(struct object *object, uint64_t elf_addr, union rule *out);

	/* Moves to the caller, or stops the walk and returns false. */
	bool (*step)(void *state, struct walk *walk, union rule rule);

	enum step_result (*step_anonymous)(void *state, struct walk *walk);
};

struct extension_instance {
	const struct unwind_extension *ops;
	void *state;
};

typedef VEC(struct extension_instance) extension_list;
