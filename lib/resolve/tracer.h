/* Works out the stack of one sample record: from its stack copy, its call chain, or its address. */
#pragma once

#include "lib/process/machine.h"
#include "lib/resolve/stacks.h"

struct tracer {
	struct stack_builder builder;
	struct unwinder *unwinder;
	uint16_t machine;
	bool defers; /* leave stack copies as they are */
	VEC(struct unwound_frame) frames;
	struct raw_stack raw;
	struct map layouts; /* by the serial of a space */
	uint32_t generation;
};

void tracer_init(struct tracer *tracer, struct tables *tables, enum unwinder_kind kind,
		 bool defers);
void tracer_release(struct tracer *tracer);

/*
 * Sets the sample's stack and why it ends, and if deferring, its `raw`, which borrows from the
 * record and the tracer. Returns the frames if a stack copy was unwound, and else none.
 */
struct unwound tracer_trace(struct tracer *tracer, struct thread *thread,
			    const struct record *record, struct sample *sample);
