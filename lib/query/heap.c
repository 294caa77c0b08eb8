#include "lib/query/heap.h"

#include "lib/profile/heap.h"
#include "lib/profile/waits.h"

#include <math.h>

enum {
	SMALLEST_SWEEP = 4096,
	/* A block that lived for less than this fraction of the time so far is left out of growth.
	 */
	SHORT_LIFE_RATIO = 1000,
};

void live_heap_reset(struct live_heap *h)
{
	vec_release(&h->blocks);
	map_release(&h->positions);
	h->count_when_swept = h->first_ns = 0;
}

static void sweep(struct live_heap *h, uint64_t now_ns)
{
	size_t kept = 0;

	vec_for(block, &h->blocks) {
		if (block->freed_ns &&
		    (!h->wants_growth ||
		     block->freed_ns - block->time_ns < (now_ns - h->first_ns) / SHORT_LIFE_RATIO))
			continue;
		h->blocks.items[kept++] = *block;
		if (!block->freed_ns)
			map_put(&h->positions, block->number, kept);
	}
	h->count_when_swept = h->blocks.count = kept;
}

void live_heap_take(struct live_heap *h, const struct sample *sample)
{
	enum profile_event_kind kind = h->profile->events.items[sample->context.event].kind;

	if (kind != PROFILE_HEAP_ALLOC && kind != PROFILE_HEAP_FREE)
		return;

	const struct value *number =
		tables_find_value(&h->profile->tables, sample->arguments, BLOCK_ARGUMENT);
	uint64_t position = number ? map_get(&h->positions, number->bits) : 0;

	if (position) {
		h->blocks.items[position - 1].freed_ns = MAX(sample->time_ns, 1);
		map_remove(&h->positions, number->bits);
	}
	if (!number || kind == PROFILE_HEAP_FREE)
		return;
	h->first_ns = h->first_ns ?: sample->time_ns;
	if (h->blocks.count > MAX(2 * h->count_when_swept, (size_t)SMALLEST_SWEEP))
		sweep(h, sample->time_ns);
	vec_push(&h->blocks, (struct heap_block){ sample->time_ns, 0, number->bits, sample->period,
						  sample->context, sample->arguments });
	map_put(&h->positions, number->bits, h->blocks.count);
}

static struct error *emit(struct live_heap *h, const struct heap_block *block,
			  const struct profile_event *event, int point)
{
	struct sample sample = { .time_ns = block->time_ns,
				 .period = block->period,
				 .context = block->context,
				 .arguments = block->arguments };

	sample.context.event = event - h->profile->events.items;
	sample.context.length_class = point;
	return h->next->take(h->next, &sample);
}

struct error *live_heap_emit(struct live_heap *h, uint64_t start_ns, uint64_t end_ns)
{
	const struct profile_event *live = profile_find_event(h->profile, PROFILE_HEAP_LIVE),
				   *growth = profile_find_event(h->profile, PROFILE_HEAP_GROWTH);
	uint64_t step_ns = (end_ns - MIN(start_ns, end_ns)) / GROWTH_POINTS;

	vec_for(block, &h->blocks) {
		if (live && !block->freed_ns)
			TRY(emit(h, block, live, 0));
		for (int point = 0; growth && h->wants_growth && point < GROWTH_POINTS; point++) {
			uint64_t at_ns = point == GROWTH_POINTS - 1
						 ? UINT64_MAX
						 : start_ns + (point + 1) * step_ns;

			if (block->time_ns <= at_ns &&
			    (!block->freed_ns || block->freed_ns > at_ns))
				TRY(emit(h, block, growth, point));
		}
	}
	return NULL;
}

void live_heap_copy(struct live_heap *h, struct table_copier *copier)
{
	sweep(h, h->first_ns);
	vec_for(block, &h->blocks) {
		block->context = copier_copy_context(copier, &block->context);
		block->arguments = copier_copy_set(copier, block->arguments);
	}
}

/* A sample's variance is at most the square of the mean gap, whatever the size of its block. */
uint64_t heap_margin(const struct profile_event *event, uint64_t samples)
{
	return (uint64_t)fmin(2 * (double)event->sampling.period * sqrt((double)samples),
			      (double)INT64_MAX);
}

void growth_of_rows(struct grouping *grouping, const struct slice *slice, growth_by_row *out)
{
	vec_at(out, grouping->rows.count);
	vec_for(bucket, &slice->buckets) {
		const struct sample_context *context = aggregate_context(slice->aggregate, *bucket);
		uint32_t row =
			grouping_row_id(grouping, grouping_context_part(grouping, context),
					symbolizer_leaf(grouping->symbolizer, context->stack));

		vec_at(out, row)->bytes[context->length_class % GROWTH_POINTS] +=
			slice->aggregate->weights.items[*bucket].period;
	}
}

const char *growth_verdict(const struct growth *growth, const struct profile_event *event)
{
	enum {
		FEWEST_SAMPLES = 8
	};
	uint64_t mean = MAX(event->sampling.period, 1), last = growth->bytes[GROWTH_POINTS - 1],
		 halfway = growth->bytes[GROWTH_POINTS / 2 - 1],
		 late = growth->bytes[GROWTH_POINTS * 3 / 4 - 1];
	uint64_t grown = last - MIN(last, halfway);
	bool never_shrinks = true;

	for (int i = 1; i < GROWTH_POINTS; i++)
		never_shrinks &= growth->bytes[i] >= growth->bytes[i - 1];

	/* A cache that replaces its blocks is sampled anew, so its figures wander. */
	uint64_t noise = heap_margin(event, (never_shrinks ? grown : last + halfway) / mean);

	if (grown >= MAX(noise, last / 10) && grown && late > halfway && last > late)
		return "growing";
	return halfway / mean >= FEWEST_SAMPLES && grown < last / 4 && last > halfway / 2 ? "level"
											  : NULL;
}
