/* Warns where an allocator's own samples cannot stand for all that the target allocates. */
#pragma once

#include "lib/analysis/allocators/sampler.h"
#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/record/record.h"

/* Zeroed means that no record has come. */
struct sampler_coverage {
	struct map has_allocator; /* by pid: an enum presence */
	uint64_t processes_ended, threads_started, threads_ended;
};

void sampler_coverage_note(struct sampler_coverage *coverage, const struct heap_sampler *sampler,
			   const struct record *record, const struct notifier *notifier);

/* Call it at the end of the recording. */
void sampler_coverage_finish(const struct sampler_coverage *coverage,
			     const struct heap_sampler *sampler, const struct notifier *notifier);

void sampler_coverage_release(struct sampler_coverage *coverage);
