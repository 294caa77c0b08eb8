/*
 * The frames of HotSpot's template interpreter on x86-64. Each has a frame record, and below it the
 * caller's stack pointer, the method and the address of its current bytecode.
 */
#pragma once

#include "lib/runtime/jvm/state.h"

/* A piece of the interpreter: the code for one bytecode, or for entering one kind of method. */
struct codelet {
	uint64_t start;
	bool is_method_entry;
	uint64_t frame_setup; /* there: the address at which it starts to push the frame, or 0 */
};

/* Reports the frame's method and moves to its caller, or returns false. */
bool jvm_step_interpreted(struct jvm *jvm, struct walk *walk);

/* Moves to a caller that has the current rbp, if `pc` is a return address in the code cache. */
bool jvm_return_to(struct jvm *jvm, struct walk *walk, uint64_t pc, uint64_t sp);

/* Whether that part of the stack may hold a return address into the code cache. */
bool jvm_has_code_address(const struct jvm *jvm, const struct walk *walk, uint64_t start,
			  uint64_t end);
