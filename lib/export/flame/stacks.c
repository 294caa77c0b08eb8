#include "lib/export/flame/stacks.h"

#include "lib/base/text.h"
#include "lib/query/inlining.h"

void flame_stacks_init(struct flame_stacks *s)
{
	*s = (struct flame_stacks){ 0 };
	table_init(&s->frames, sizeof(struct flame_frame));
	table_init(&s->nodes, sizeof(struct stack_node));
}

void flame_stacks_release(struct flame_stacks *s)
{
	interner_release(&s->strings);
	table_release(&s->frames);
	table_release(&s->nodes);
	buffer_release(&s->scratch);
}

uint32_t flame_stacks_text(struct flame_stacks *s, struct bytes text)
{
	s->scratch.size = 0;
	text_escape_utf8(&s->scratch, text);
	return interner_add(&s->strings, buffer_bytes(&s->scratch));
}

static uint32_t add_frame(struct flame_stacks *s, const struct symbolizer *symbolizer,
			  struct shown_frame shown)
{
	const struct tables *tables = symbolizer->tables;
	struct flame_frame frame = {
		.name = flame_stacks_text(s, tables_string(tables, shown.name)), .kind = BOX_OTHER
	};

	if (shown.location != NO_LOCATION) {
		const struct location *location = &symbolizer->locations.items[shown.location];

		frame.module = flame_stacks_text(s, tables_string(tables, location->dso));
		frame.file = flame_stacks_text(s, tables_string(tables, location->file));
		frame.line = location->line;
		frame.kind = box_kind_of(tables, tables_frame_module(tables, location->frame));
		frame.inlined = location->inlined;
		if (frame.inlined)
			frame.holder = flame_stacks_text(
				s,
				tables_string(tables, location_holder(symbolizer, shown.location)));
	}
	return table_add(&s->frames, &frame);
}

void flame_stacks_add(struct flame_stacks *s, const struct export_job *job,
		      const struct export_view *view, id_vec *nodes)
{
	struct export_job viewed = *job;
	SCOPED(shaper_release) struct shaper shaper;
	SCOPED(drop_vec) id_vec by_location = { 0 }, by_name = { 0 };

	viewed.view = *view;
	shaper_init(&shaper, &viewed);
	for (uint32_t bucket = 1; bucket < job->aggregate.contexts.count; bucket++) {
		uint32_t node = 0;

		if (!id_vec_contains(&job->events, export_context(job, bucket)->event))
			continue;

		const shown_stack *stack = shaper_stack(&shaper, bucket);

		vec_for(shown, stack) {
			uint32_t *frame = shown->location == NO_LOCATION
						  ? vec_at(&by_name, shown->name)
						  : vec_at(&by_location, shown->location);

			*frame = *frame ?: add_frame(s, job->symbolizer, *shown);
			node = table_add(&s->nodes, &(struct stack_node){ node, *frame });
		}
		*vec_at(nodes, bucket) = node;
	}
	vec_at(nodes, job->aggregate.contexts.count);
}

/* The frame names of many stacks, flattened into one array so that memcmp() can compare stacks. */
struct flat_stacks {
	id_vec names;
	VEC(size_t) starts; /* index in `names` of each stack's start, and of the end */
};

static void flatten_stack(struct flat_stacks *flat, const struct flame_stacks *s, uint32_t id,
			  bool from_leaf)
{
	id_vec *names = &flat->names;
	size_t start = names->count;

	while (id) {
		const struct stack_node *node = table_get(&s->nodes, struct stack_node, id);

		vec_push(names, table_get(&s->frames, struct flame_frame, node->frame)->name);
		id = node->caller;
	}
	for (size_t end = names->count; !from_leaf && start + 1 < end; start++, end--) {
		uint32_t name = names->items[start];

		names->items[start] = names->items[end - 1];
		names->items[end - 1] = name;
	}
	vec_push(&flat->starts, names->count);
}

/*
 * Compares name ids, not text: all that matters is that stacks with a common prefix are adjacent.
 */
static int compare_flat_stacks(const void *left, const void *right, void *context)
{
	const struct flat_stacks *s = context;
	const size_t *a = &s->starts.items[*(const uint32_t *)left],
		     *b = &s->starts.items[*(const uint32_t *)right];
	size_t a_depth = a[1] - a[0], b_depth = b[1] - b[0];

	return memcmp(&s->names.items[*a], &s->names.items[*b],
		      MIN(a_depth, b_depth) * sizeof(uint32_t))
		       ?: COMPARE(a_depth, b_depth);
}

void flame_stacks_sort(const struct flame_stacks *s, const id_vec *nodes, bool from_leaves,
		       id_vec *order)
{
	struct flat_stacks flat = { 0 };

	vec_push(&flat.starts, 0);
	vec_for(node, nodes) {
		flatten_stack(&flat, s, *node, from_leaves);
		vec_push(order, node - nodes->items);
	}
	if (order->count)
		qsort_r(order->items, order->count, sizeof(uint32_t), compare_flat_stacks, &flat);
	vec_release(&flat.names);
	vec_release(&flat.starts);
}
