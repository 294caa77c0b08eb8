/*
 * Every wait ends in the kernel's schedule(), by way of the C library, which says nothing. This
 * takes those frames off a stack, so that its leaf is the program's own function that waited. It
 * does the same with the allocator's frames in a sample of the heap.
 */
#pragma once

#include "lib/symbol/symbolizer.h"

/* The caller sets the first two members. Without a symbolizer, no stack is changed. */
struct own_frames {
	struct symbolizer *symbolizer;
	const struct profile *profile;

	uint32_t generation;
	id_vec by_stack;
};

/* `stack` is the one that would be shown for the context. It is returned unless that is a wait or a
 * block. */
uint32_t own_frames_apply(struct own_frames *own_frames, const struct sample_context *context,
			  uint32_t stack);

void own_frames_release(struct own_frames *own_frames);
