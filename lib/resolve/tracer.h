/*
 * Works out where a sample was taken: its thread, and its stack from the stack copy, the call
 * chain or the address alone.
 */
#pragma once

#include "lib/process/machine.h"
#include "lib/resolve/stacks.h"

struct tracer_options {
	struct profile *profile;
	struct object_store *objects;
	enum unwinder_kind unwinder;
	bool defers_unwinding;
	struct kernel_lookup kernel_lookup; /* may be zero */
};

struct tracer {
	const struct profile *profile;
	struct machine threads;
	struct stack_builder builder;
	struct jit_tracker jit;
	struct unwinder *unwinder;
	uint16_t machine;
	bool defers; /* leave stack copies as they are */
	bool has_seen_foreign_abi;
	VEC(struct unwound_frame) frames;
	struct bytes other_stacks; /* of the sample about to be traced; its caller sets them */
	struct buffer extra_memory;
	struct raw_stack raw;
	struct map layouts;	  /* by the serial of a space */
	struct map keeps_fp;	  /* by the serial of a space: runtime_keeps_frame_pointers() + 1 */
	struct map lacks_fp_flag; /* by pid */
	uint32_t generation;
};

void tracer_init(struct tracer *tracer, const struct tracer_options *options);
void tracer_release(struct tracer *tracer);

/* Takes every record that is not a sample. */
void tracer_apply(struct tracer *tracer, const struct record *record);

/* Clears the thread's `in_exec` if the sample shows that its new program has begun. */
void tracer_follow_exec(struct thread *thread, const struct record_sample *sample);

/*
 * Sets the sample's thread, its stack and why that ends, and if deferring, its `raw`, which borrows
 * from the record and the tracer. Returns the frames if a stack copy was unwound, and else none.
 */
struct unwound tracer_trace(struct tracer *tracer, struct thread *thread,
			    const struct record *record, struct sample *sample);
