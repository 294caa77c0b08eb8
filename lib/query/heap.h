/*
 * Derives heap-live: the sampled blocks that have not been freed. For growth over time, it also
 * gives a sample of PROFILE_HEAP_GROWTH for each of GROWTH_POINTS moments at which a block was
 * live. The context's `length_class` is then the number of that moment.
 */
#pragma once

#include "lib/profile/copier.h"
#include "lib/query/grouping.h"

enum {
	GROWTH_POINTS = 8
};

struct heap_block {
	uint64_t time_ns, freed_ns; /* the second is 0 while it is live */
	uint64_t number, period;
	struct sample_context context;
	uint32_t arguments;
};

/* The caller sets the first three members, and zeroes the rest. */
struct live_heap {
	struct profile *profile;
	struct sample_sink *next;
	bool wants_growth;

	VEC(struct heap_block) blocks;
	struct map positions; /* + 1, by the number of a live block */
	size_t count_when_swept;
	uint64_t first_ns;
};

/* Takes each sample in time order. */
void live_heap_take(struct live_heap *heap, const struct sample *sample);

/* Gives `next` the blocks that are live now, each with the time of its allocation. */
struct error *live_heap_emit(struct live_heap *heap, uint64_t start_ns, uint64_t end_ns);

/* Call it when the profile's tables are being rebuilt. */
void live_heap_copy(struct live_heap *heap, struct table_copier *copier);

void live_heap_reset(struct live_heap *heap);

/* Twice the standard error of a sum of that many samples of the event, or a little more. */
uint64_t heap_margin(const struct profile_event *event, uint64_t samples);

/* The live bytes of a row at each moment. */
struct growth {
	uint64_t bytes[GROWTH_POINTS];
};

typedef VEC(struct growth) growth_by_row;

/* `slice` has the samples of PROFILE_HEAP_GROWTH. The result is indexed by the rows' ids. */
void growth_of_rows(struct grouping *grouping, const struct slice *slice, growth_by_row *out);

/* "growing", "level", or NULL if there are too few samples to tell. */
const char *growth_verdict(const struct growth *growth, const struct profile_event *event);
