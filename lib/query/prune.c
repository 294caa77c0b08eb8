#include "lib/query/prune.h"

#include "lib/base/map.h"
#include "lib/query/frames.h"

const struct prune_limits default_prune_limits = {
	.threads = 500,
	.names = 500,
	.label_values = 2000,
	.stacks_of_folded_threads = 5000,
	.leaves_of_folded_threads = 8000,
	.stacks = 150000,
	.contexts = 250000,
};

struct pruner {
	struct aggregate *aggregate;
	struct tables *tables;
	bool has_managed;
	uint32_t other_text, other_stack;
	struct map threads, names, values; /* the ones to keep */
	VEC(struct value) labels;
	id_vec frames;
};

/* Replaces some of a context's detail with "(other)", or leaves the context unchanged. */
typedef void coarsen_fn(struct pruner *t, struct sample_context *context);

struct ranked {
	uint64_t samples, key;
};

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->key, b->key);
}

/* Ranking is by sample count, not by period, because the units of periods differ between events. */
static void tally(struct map *map, uint64_t key, uint64_t samples)
{
	map_put(map, key, map_get(map, key) + samples);
}

static void keep_heaviest(struct map *map, size_t count)
{
	SCOPED(drop_vec) VEC(struct ranked) all = { 0 };

	if (map->count <= count)
		return;
	map_for(slot, map)
		vec_push(&all, (struct ranked){ slot->value, slot->key });
	vec_sort(&all, compare_heaviest_first);
	map_release(map);
	for (size_t i = 0; i < MIN(count, all.count); i++)
		map_put(map, all.items[i].key, all.items[i].samples);
}

/* If two values have the same hash, both are kept, which does no harm. */
static uint64_t value_hash(const struct value *value)
{
	return hash_u64(value->bits) ^ pair_key(value->key, value->kind);
}

static void tally_threads_and_labels(struct pruner *t, const struct aggregate *aggregate)
{
	for (uint32_t bucket = 1; bucket < aggregate->contexts.count; bucket++) {
		const struct sample_context *context = aggregate_context(aggregate, bucket);
		struct values labels = tables_set(t->tables, context->labels);
		uint64_t samples = aggregate->weights.items[bucket].samples;

		tally(&t->threads, context->thread, samples);
		tally(&t->names, tables_thread(t->tables, context->thread)->comm, samples);
		tally(&t->names, tables_thread(t->tables, context->thread)->cgroup, samples);
		for (size_t i = 0; i < labels.count; i++)
			tally(&t->values, value_hash(&labels.items[i]), samples);
	}
}

/*
 * Returns the thread with OTHER_ID as its pid and tid. Its comm and cgroup become "(other)" unless
 * they are in `kept`.
 */
static uint32_t fold_thread(struct pruner *t, uint32_t id, const struct map *kept)
{
	struct thread_name thread = *tables_thread(t->tables, id);

	thread.pid = thread.tid = OTHER_ID;
	if (!map_get(kept, thread.comm))
		thread.comm = t->other_text;
	if (thread.cgroup && !map_get(kept, thread.cgroup))
		thread.cgroup = t->other_text;
	return table_add(&t->tables->threads, &thread);
}

/* Label keys are few and stay. A value that is not in `kept` becomes "(other)". */
static uint32_t fold_labels(struct pruner *t, uint32_t set, const struct map *kept)
{
	struct values old = tables_set(t->tables, set);

	t->labels.count = 0;
	for (size_t i = 0; i < old.count; i++) {
		struct value other = { t->other_text, old.items[i].key, VALUE_TEXT, 0 };

		vec_push(&t->labels,
			 map_get(kept, value_hash(&old.items[i])) ? old.items[i] : other);
	}
	return set ? tables_add_set(t->tables, t->labels.items, t->labels.count) : 0;
}

/*
 * Zeroes the offsets of kernel frames. They have no source lines, so no view can distinguish two
 * addresses in one kernel function.
 */
static uint32_t without_kernel_offsets(struct pruner *t, uint32_t stack)
{
	struct tables *tables = t->tables;

	for (; stack; stack = tables_stack(tables, stack)->caller) {
		uint32_t frame = tables_stack(tables, stack)->frame;

		if (tables_frame_module(tables, frame)->kind != MODULE_KERNEL)
			break;
		vec_push(&t->frames,
			 table_add(&tables->frames,
				   &(struct frame){ tables_frame(tables, frame)->function, 0 }));
	}
	while (t->frames.count)
		stack = tables_push_frame(tables, stack, t->frames.items[--t->frames.count]);
	return stack;
}

static void coarsen_thread_and_labels(struct pruner *t, struct sample_context *context)
{
	if (!map_get(&t->threads, context->thread))
		context->thread = fold_thread(t, context->thread, &t->names);
	context->labels = fold_labels(t, context->labels, &t->values);
	context->stack = without_kernel_offsets(t, context->stack);
}

/* Keeps the leaf, and the innermost managed frame, into which a view may fold the leaf. */
static void coarsen_callers(struct pruner *t, struct sample_context *context)
{
	struct stack_node leaf = *tables_stack(t->tables, context->stack);
	uint32_t callers = t->other_stack, managed = t->has_managed ? context->stack : 0;

	if (context->stack == t->other_stack)
		return;
	while (managed && !module_is_managed(tables_frame_module(
				  t->tables, tables_stack(t->tables, managed)->frame)))
		managed = tables_stack(t->tables, managed)->caller;
	if (managed && managed != context->stack)
		callers = tables_push_frame(t->tables, callers,
					    tables_stack(t->tables, managed)->frame);
	context->stack = tables_push_frame(t->tables, callers, leaf.frame);
}

static void coarsen_callers_of_folded(struct pruner *t, struct sample_context *context)
{
	if (tables_thread(t->tables, context->thread)->pid == OTHER_ID)
		coarsen_callers(t, context);
}

static void coarsen_leaf_of_folded(struct pruner *t, struct sample_context *context)
{
	uint32_t caller = tables_stack(t->tables, context->stack)->caller;

	if (tables_thread(t->tables, context->thread)->pid == OTHER_ID &&
	    (caller == t->other_stack || tables_stack(t->tables, caller)->caller == t->other_stack))
		context->stack = t->other_stack;
}

static void coarsen_all(struct pruner *t, struct sample_context *context)
{
	context->thread = fold_thread(t, context->thread, &(struct map){ 0 });
	context->stack = t->other_stack;
	context->labels = fold_labels(t, context->labels, &(struct map){ 0 });
}

/* Applies `coarsen` to all contexts, except the `spared` heaviest of those that it would change. */
static void coarsen_lightest(struct pruner *t, coarsen_fn *coarsen, size_t spared)
{
	SCOPED(map_release) struct map unchanged = { 0 };
	struct aggregate *old = t->aggregate, result;

	if (old->contexts.count <= spared)
		return;
	for (uint32_t bucket = 1; spared && bucket < old->contexts.count; bucket++) {
		struct sample_context context = *aggregate_context(old, bucket);

		coarsen(t, &context);
		if (memcmp(&context, aggregate_context(old, bucket), sizeof(context)) != 0)
			map_put(&unchanged, bucket, old->weights.items[bucket].samples);
	}
	keep_heaviest(&unchanged, spared);
	aggregate_init(&result, old->keeps_cpu);
	for (uint32_t bucket = 1; bucket < old->contexts.count; bucket++) {
		struct sample_context context = *aggregate_context(old, bucket);

		if (!map_get(&unchanged, bucket))
			coarsen(t, &context);
		aggregate_add(&result, &context, old->weights.items[bucket]);
	}
	aggregate_release(old);
	*old = result;
}

void aggregate_prune(struct aggregate *aggregate, const struct aggregate *active,
		     struct tables *tables, const struct prune_limits *limits)
{
	struct pruner t = { .aggregate = aggregate,
			    .tables = tables,
			    .has_managed = tables_have_managed_frames(tables),
			    .other_text = tables_add_text(tables, OTHER_TEXT) };

	t.other_stack = tables_add_placeholder(tables, OTHER_TEXT, OTHER_TEXT);
	tally_threads_and_labels(&t, aggregate);
	keep_heaviest(&t.threads, limits->threads);
	keep_heaviest(&t.names, limits->names);
	keep_heaviest(&t.values, limits->label_values);
	tally_threads_and_labels(&t, active);
	coarsen_lightest(&t, coarsen_thread_and_labels, 0);
	coarsen_lightest(&t, coarsen_callers_of_folded, limits->stacks_of_folded_threads);
	coarsen_lightest(&t, coarsen_leaf_of_folded, limits->leaves_of_folded_threads);
	coarsen_lightest(&t, coarsen_callers, limits->stacks);
	coarsen_lightest(&t, coarsen_all, limits->contexts);
	map_release(&t.threads);
	map_release(&t.names);
	map_release(&t.values);
	vec_release(&t.labels);
	vec_release(&t.frames);
}
