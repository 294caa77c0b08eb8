/*
 * An aggregate sums samples by context. Each distinct context has a bucket, which holds its sample
 * count and total period. Views work on buckets, so their running time depends on the number of
 * distinct contexts, not on the length of the recording.
 */
#pragma once

#include "lib/profile/profile.h"

/* The name, and the pid or tid, that replace values merged to stay within a limit. */
#define OTHER_TEXT "(other)"
#define OTHER_ID UINT32_C(0x7fffffff)

struct weight {
	uint64_t samples;
	uint64_t period;
};

/* A bucket is an index into `contexts` and `weights`, starting at 1. */
struct aggregate {
	struct sample_sink sink;
	struct table contexts;
	VEC(struct weight) weights;
	bool keeps_cpu;
	bool merges_threads; /* drops the thread from contexts; set it before the first sample */
};

/* Without `keeps_cpu`, samples that differ only in their CPU share a bucket, which saves memory. */
void aggregate_init(struct aggregate *aggregate, bool keeps_cpu);
void aggregate_release(struct aggregate *aggregate);

/* Adds `weight` to the context's bucket, and returns the bucket. */
uint32_t aggregate_add(struct aggregate *aggregate, const struct sample_context *context,
		       struct weight weight);

/*
 * The sum of the stack depths of `buckets`, or of all buckets if it is NULL. With `once_per_run`,
 * consecutive frames of one function (direct recursion) count as one.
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
	struct aggregate *own_aggregate; /* the same, if the slice must free it; else NULL */
	id_vec buckets;
	struct weight weight;
	uint64_t by_stack_end[STACK_END_COUNT];
	uint64_t by_labels_state[LABELS_STATE_COUNT];
};

/* Selects the event's buckets for which `accept` returns true, or all of them if it is NULL. */
void slice_init(struct slice *slice, const struct aggregate *aggregate, uint32_t event,
		bool (*accept)(void *state, const struct sample_context *context), void *state);
void slice_release(struct slice *slice);
