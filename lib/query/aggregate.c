#include "lib/query/aggregate.h"

uint32_t aggregate_add(struct aggregate *aggregate, const struct sample_context *context,
		       struct weight weight)
{
	struct sample_context key = *context;

	if (!aggregate->keeps_cpu)
		key.cpu = 0;
	if (aggregate->merges_threads)
		key.thread = 0;

	uint32_t bucket = table_add(&aggregate->contexts, &key);

	weight_add(vec_at(&aggregate->weights, bucket), weight);
	return bucket;
}

static struct error *aggregate_take(struct sample_sink *sink, const struct sample *sample)
{
	aggregate_add(CONTAINER_OF(sink, struct aggregate, sink), &sample->context,
		      (struct weight){ 1, sample->period });
	return NULL;
}

void aggregate_init(struct aggregate *aggregate, bool keeps_cpu)
{
	*aggregate = (struct aggregate){ .sink = { aggregate_take }, .keeps_cpu = keeps_cpu };
	table_init(&aggregate->contexts, sizeof(struct sample_context));
}

void aggregate_release(struct aggregate *aggregate)
{
	table_release(&aggregate->contexts);
	vec_release(&aggregate->weights);
}

uint64_t aggregate_count_frames(const struct aggregate *aggregate, const id_vec *buckets,
				const struct tables *tables, bool once_per_run)
{
	SCOPED(drop_memory) uint32_t *depths = xcalloc(tables->stacks.count, sizeof(*depths));
	uint64_t frames = 0;

	for (uint32_t stack = 1; stack < tables->stacks.count; stack++) {
		const struct stack_node *node = tables_stack(tables, stack),
					*caller = tables_stack(tables, node->caller);

		depths[stack] =
			depths[node->caller] +
			(!once_per_run || tables_frame(tables, node->frame)->function !=
						  tables_frame(tables, caller->frame)->function);
	}
	if (buckets) {
		vec_for(bucket, buckets)
			frames += depths[aggregate_context(aggregate, *bucket)->stack];
		return frames;
	}
	for (uint32_t bucket = 1; bucket < aggregate->contexts.count; bucket++)
		frames += depths[aggregate_context(aggregate, bucket)->stack];
	return frames;
}

void slice_init(struct slice *slice, const struct aggregate *aggregate, uint32_t event,
		bool (*accept)(void *state, const struct sample_context *context), void *state)
{
	*slice = (struct slice){ .aggregate = aggregate };
	for (uint32_t bucket = 1; bucket < aggregate->contexts.count; bucket++) {
		const struct sample_context *context = aggregate_context(aggregate, bucket);
		struct weight weight = aggregate->weights.items[bucket];

		if (context->event != event || (accept && !accept(state, context)))
			continue;
		vec_push(&slice->buckets, bucket);
		weight_add(&slice->weight, weight);
		slice->by_stack_end[context->stack_end] += weight.samples;
		slice->by_labels_state[context->labels_state] += weight.samples;
	}
}

void slice_release(struct slice *slice)
{
	vec_release(&slice->buckets);
	if (slice->own_aggregate)
		aggregate_release(slice->own_aggregate);
	free(MOVE(slice->own_aggregate));
}
