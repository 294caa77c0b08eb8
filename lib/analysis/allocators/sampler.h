/*
 * jemalloc and gperftools' tcmalloc can sample allocations by bytes themselves. If that is on, prof
 * probes only the places where they record a sample and free one, and the usual call costs nothing.
 */
#pragma once

#include "lib/object/fde.h"

#define PROBE_INSTEAD "--heap=512K probes every call instead, which is slow but has no such limit"

enum sampler_kind {
	SAMPLER_NONE,
	SAMPLER_JEMALLOC,
	SAMPLER_TCMALLOC,
};

struct sampler_probe {
	char *event;
	VEC(uint64_t) calls; /* if there are any, only these calls of the function are probed */
};

/* Zeroed means that the target has neither allocator. Addresses are ELF addresses in `path`. */
struct heap_sampler {
	enum sampler_kind kind;
	const char *name;
	char *path;
	bool is_malloc; /* otherwise its functions have a prefix, as in Rust programs */

	uint64_t mean; /* bytes between samples; 0 if prof cannot use its sampling */
	char *advice;  /* then what would make it usable, or NULL */

	/* The last argument of `allocated` stands for the variable at `rate_addr`. */
	struct sampler_probe allocated, freed;
	const char *filter;
	uint64_t rate_addr;	      /* of the mean, or for jemalloc of its logarithm */
	struct code_range class_data; /* tcmalloc's table of size classes is in this range */
};

void heap_sampler_release(struct heap_sampler *sampler);

/* The mean that the variable at `rate_addr` stands for, or 0 if it is off or implausible. */
uint64_t heap_sampler_mean(enum sampler_kind kind, uint64_t rate);
