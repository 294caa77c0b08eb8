/*
 * Follows the processes that make code as they run. A frame gets its name at once where the name
 * is sure to be there by then; else it is stored without, and the name follows as a late one.
 */
#pragma once

#include "lib/process/machine.h"
#include "lib/profile/profile.h"

struct jit_tracker {
	struct late_source source;
	struct profile *profile;
	const struct object_store *objects;
	bool keeps_all; /* stacks are unwound later, so any name may be needed */
	struct map processes;
	uint64_t time_ns; /* of the latest record */
};

/* It must not move. */
void jit_tracker_init(struct jit_tracker *tracker, struct profile *profile,
		      const struct object_store *objects, bool keeps_all);
void jit_tracker_release(struct jit_tracker *tracker);

/* Takes each record that is not a sample, after `machine` has. */
void jit_tracker_apply(struct jit_tracker *tracker, struct machine *machine,
		       const struct record *record);

/* Starts on a sample. NULL if its process has shown no sign of a JIT compiler. */
struct jit_process *jit_tracker_enter(struct jit_tracker *tracker, const struct record *record);

/* The frame for an address in the current sample's anonymous memory; 0 if it has no name yet. */
uint32_t jit_process_frame(struct jit_process *process, uint64_t runtime_addr);

/* Takes the finished sample's stack, and warns if the runtime lacks a flag that it needs. */
void jit_process_leave(struct jit_process *process, uint32_t stack);
