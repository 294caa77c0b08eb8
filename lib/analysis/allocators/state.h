/* What is needed from a process to weigh the samples that its allocator takes. */
#pragma once

#include "lib/analysis/allocators/sampler.h"
#include "lib/process/space.h"

/* Zeroed means that nothing has been read yet. */
struct sampler_state {
	uint64_t mean, read_ns;
	bool has_changed_rate;
	VEC(uint64_t) class_sizes; /* tcmalloc's, in ascending order; empty if they are unread */
};

/*
 * Reads the process again for a sample that is newer than the last reading, since a program can
 * change the rate. `bias` is that of the allocator's file.
 */
void sampler_state_update(struct sampler_state *state, const struct heap_sampler *sampler,
			  uint32_t pid, uint64_t bias, uint64_t sample_ns);

/* The bytes that tcmalloc counts towards its next sample for a block of that size. */
uint64_t sampler_state_counted_size(const struct sampler_state *state, uint64_t size);

void sampler_state_release(struct sampler_state *state);

/* Whether code in the allocator's file is the allocator's, and not a program's that contains it. */
bool sampler_owns_code(struct object *object, uint64_t elf_addr);
