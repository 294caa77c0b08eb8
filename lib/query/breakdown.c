#include "lib/query/breakdown.h"

uint64_t breakdown_task(const struct breakdown *b, const struct sample *sample)
{
	return sample_task(&b->selection->profile->tables, sample) ^
	       hash_u64((uintptr_t)b->selection->path);
}

static struct error *take(struct sample_sink *sink, const struct sample *sample)
{
	struct breakdown *b = CONTAINER_OF(sink, struct breakdown, sink);
	const struct profile *profile = b->selection->profile;
	const struct profile_event *event = &profile->events.items[sample->context.event];

	if (event->kind == PROFILE_OFF_CPU || event == profile_clock_event(profile))
		vec_push(&b->samples,
			 (struct task_sample){
				 breakdown_task(b, sample), sample->time_ns, sample->period,
				 frame_filter_apply_to_context(&b->selection->frames,
							       &sample->context)
					 .stack,
				 event->kind == PROFILE_OFF_CPU ? sample->context.labels : 0 });
	return NULL;
}

void breakdown_init(struct breakdown *b, struct selection *selection)
{
	*b = (struct breakdown){ .sink = { take }, .selection = selection };
}

void breakdown_release(struct breakdown *b)
{
	vec_release(&b->samples);
}

static uint32_t label_text(const struct tables *tables, uint32_t labels, const char *key)
{
	const struct value *value = tables_find_value(tables, labels, key);

	return value && value->kind == VALUE_TEXT ? value->bits : 0;
}

static struct span_part part_of(struct symbolizer *symbolizer, const struct task_sample *sample)
{
	const struct tables *tables = symbolizer->tables;
	uint32_t leaf = symbolizer_leaf(symbolizer, sample->stack);

	return (struct span_part){
		.function = symbolizer->locations.items[leaf].function,
		.wait = label_text(tables, sample->labels, WAIT_LABEL)
				?: label_text(tables, sample->labels, OFF_CPU_LABEL),
		.lock = label_text(tables, sample->labels, LOCK_LABEL),
	};
}

static int compare_parts(const void *left, const void *right)
{
	const struct span_part *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->function, b->function);
}

void breakdown_of(struct breakdown *b, uint64_t task, uint64_t start_ns, uint64_t end_ns,
		  span_parts *out)
{
	SCOPED(map_release) struct map positions = { 0 };

	/* The sort is stable, so each task's samples stay in time order. */
	if (!b->is_sorted)
		vec_sort_by_key(&b->samples);
	b->is_sorted = true;
	out->count = 0;

	const struct task_sample *all = b->samples.items;
	size_t first = 0;

	for (size_t high = b->samples.count; first < high;) {
		size_t middle = first + (high - first) / 2;

		if ((COMPARE(all[middle].task, task) ?: COMPARE(all[middle].time_ns, start_ns)) <=
		    0)
			first = middle + 1;
		else
			high = middle;
	}
	for (size_t i = first;
	     i < b->samples.count && all[i].task == task && all[i].time_ns <= end_ns; i++) {
		struct span_part part = part_of(b->selection->symbolizer, &all[i]);
		uint64_t key = hash_u64(pair_key(part.function, part.wait)) ^ part.lock;

		if (!map_get(&positions, key)) {
			vec_push(out, part);
			map_put(&positions, key, out->count);
		}
		vec_at(out, map_get(&positions, key) - 1)->ns += all[i].period;
	}
	vec_sort(out, compare_parts);
}
