/*
 * Every wait ends in the kernel's schedule(), by way of the C library, which says nothing. This
 * takes those frames off a stack, so that its leaf is the program's own function that waited.
 */
#pragma once

#include "lib/symbol/symbolizer.h"

/* The caller sets the first two members. Without a symbolizer, no stack is changed. */
struct wait_sites {
	struct symbolizer *symbolizer;
	const struct profile *profile;

	uint32_t generation;
	id_vec by_stack;
};

/* `stack` is the one that would be shown for the context. It is returned unless that is a wait. */
uint32_t wait_sites_apply(struct wait_sites *sites, const struct sample_context *context,
			  uint32_t stack);

void wait_sites_release(struct wait_sites *sites);
