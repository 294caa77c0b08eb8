/* Samples added up by context. Views work on this, so their cost follows variety, not length. */
#pragma once

#include "lib/profile/profile.h"

/* What stands for detail that a long live run has given up: a name, and a process or thread id. */
#define OTHER_TEXT "(other)"
#define OTHER_ID UINT32_C(0x7fffffff)

struct weight {
	uint64_t samples;
	uint64_t period;
};

/* Numbered from 1. */
struct aggregate {
	struct sample_sink sink;
	struct table contexts;
	VEC(struct weight) weights;
	bool keeps_cpu;
	bool merges_threads; /* may be set before the first sample, if nothing will ask for them */
};

/* Leaving out the CPU, when nothing will ask for it, keeps the aggregate small. */
void aggregate_init(struct aggregate *aggregate, bool keeps_cpu);
void aggregate_release(struct aggregate *aggregate);

/* Returns the bucket. */
uint32_t aggregate_add(struct aggregate *aggregate, const struct sample_context *context,
		       struct weight weight);

/*
 * Of the stacks of those buckets, or of all if they are NULL. With `once_per_run`, a function that
 * calls itself counts once.
 */
uint64_t aggregate_count_frames(const struct aggregate *aggregate, const id_vec *buckets,
				const struct tables *tables, bool once_per_run);

static inline const struct sample_context *aggregate_context(const struct aggregate *aggregate,
							     uint32_t bucket)
{
	return table_get(&aggregate->contexts, struct sample_context, bucket);
}

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	if (__builtin_add_overflow(sum->period, more.period, &sum->period))
		sum->period = UINT64_MAX;
}

/* Some of an aggregate's buckets, all of one event, with their totals. Zeroed means empty. */
struct slice {
	const struct aggregate *aggregate;
	id_vec buckets;
	struct weight weight;
	uint64_t by_stack_end[STACK_END_COUNT];
	uint64_t by_labels_state[LABELS_STATE_COUNT];
};

/* All buckets of the event that `accept` takes; it may be NULL. */
void slice_init(struct slice *slice, const struct aggregate *aggregate, uint32_t event,
		bool (*accept)(void *state, const struct sample_context *context), void *state);
void slice_release(struct slice *slice);
