#include "lib/export/shape.h"

#include "lib/base/units.h"
#include "lib/query/calltree.h"

static struct tables *tables_of(const struct shaper *s)
{
	return s->job->symbolizer->tables;
}

static uint32_t keep_text(struct shaper *s)
{
	uint32_t string = interner_add(&tables_of(s)->strings, buffer_bytes(&s->text));

	s->text.size = 0;
	return string;
}

/* Adds a frame such as "tenant=acme". The prefix keeps it from being mistaken for a function. */
static void add_key_frame(struct shaper *s, const struct key *key,
			  const struct sample_context *context)
{
	struct value value = context_value(tables_of(s), key, context);
	bool is_label = key->kind == KEY_LABEL;

	buffer_printf(&s->text, "%s=", is_label ? key_label(key) : key->name);
	value_format(&s->text, tables_of(s), &value);
	if (value.kind == VALUE_NULL)
		buffer_add_text(&s->text, is_label && context->labels_state == LABELS_UNREAD
						  ? "(unread)"
						  : "(none)");
	vec_push(&s->stack, (struct shown_frame){ keep_text(s), NO_LOCATION });
}

/* Names a frame by its values for the frame keys, or by its function if it has none of them. */
static uint32_t name_of_location(struct shaper *s, uint32_t location)
{
	struct symbolizer *symbolizer = s->job->symbolizer;

	if (s->names_functions)
		return symbolizer->locations.items[location].function;

	uint32_t *known = vec_at(&s->name_by_location, location);

	if (*known)
		return *known;
	vec_for(key, s->job->view.keys) {
		struct value value = key_is_of_frame(key)
					     ? location_value(symbolizer, key, location)
					     : (struct value){ 0 };

		if (s->text.size && value.kind != VALUE_NULL)
			buffer_add_byte(&s->text, ' ');
		value_format(&s->text, tables_of(s), &value);
	}
	return *known = keep_text(s) ?: symbolizer->locations.items[location].function;
}

static void add_cut_frame(struct shaper *s, const struct sample_context *context)
{
	if (context->stack_end != STACK_COMPLETE && context->stack_end != STACK_NOT_RECORDED &&
	    !s->job->view.leaves_only)
		vec_push(&s->stack,
			 (struct shown_frame){
				 tables_add_text(tables_of(s), context->stack_end == STACK_DROPPED
								       ? calltree_dropped_name
								       : calltree_cut_name),
				 NO_LOCATION });
}

static void add_code_frames(struct shaper *s, const struct sample_context *context)
{
	const struct export_view *view = &s->job->view;
	bool by_module_only = !s->names_functions && !key_list_has(view->keys, KEY_SYM) &&
			      !key_list_has_source_key(view->keys);

	symbolizer_stack(s->job->symbolizer, context->stack, &s->locations);

	size_t count = view->leaves_only ? 1 : s->locations.count;

	for (size_t i = 0; i < count; i++) {
		uint32_t location = s->locations.items[view->inverted ? i : count - 1 - i];
		uint32_t name = name_of_location(s, location);

		if (!by_module_only || !i || vec_last(&s->stack).name != name)
			vec_push(&s->stack, (struct shown_frame){ name, location });
	}
}

/*
 * Cuts the stack to max_depth. The first `key_count` frames are the values of keys, and are kept.
 */
static void limit_depth(struct shaper *s, size_t key_count)
{
	if (!s->max_depth || s->stack.count <= s->max_depth)
		return;
	key_count = MIN(key_count, s->max_depth - 1);

	struct shown_frame cut = { tables_add_text(tables_of(s), calltree_cut_name), NO_LOCATION };
	struct shown_frame *frames = s->stack.items + key_count;
	size_t kept = s->max_depth - key_count - 1;

	if (!s->job->view.inverted)
		memmove(frames + 1, s->stack.items + s->stack.count - kept, kept * sizeof(*frames));
	frames[s->job->view.inverted ? kept : 0] = cut;
	s->stack.count = s->max_depth;
	s->was_too_deep = true;
}

const shown_stack *shaper_stack(struct shaper *s, uint32_t bucket)
{
	const struct export_view *view = &s->job->view;
	const struct sample_context shown = frame_filter_apply_to_context(
					    &s->frames, export_context(s->job, bucket)),
				    *context = &shown;

	s->stack.count = 0;
	vec_for(key, view->keys)
		if (!key_is_of_frame(key))
			add_key_frame(s, key, context);

	size_t key_count = s->stack.count;

	if (!view->inverted)
		add_cut_frame(s, context);
	add_code_frames(s, context);
	if (view->inverted)
		add_cut_frame(s, context);
	if (bucket < s->kept_by_bucket.count)
		s->stack.count = s->kept_by_bucket.items[bucket];
	if (!s->stack.count)
		vec_push(&s->stack, (struct shown_frame){ tables_add_text(tables_of(s), OTHER_TEXT),
							  NO_LOCATION });
	limit_depth(s, key_count);
	return &s->stack;
}

/* Sets `leaves`, unless it is NULL, to the node of each of the event's buckets. */
static void grow_tree(struct name_tree *tree, struct shaper *s, uint32_t event, id_vec *leaves)
{
	const struct aggregate *aggregate = &s->job->aggregate;

	*tree = (struct name_tree){ 0 };
	table_init(&tree->nodes, sizeof(struct name_node));
	vec_add(&tree->weights);
	for (uint32_t bucket = 1; bucket < aggregate->contexts.count; bucket++) {
		uint32_t node = 0;

		if (aggregate_context(aggregate, bucket)->event != event)
			continue;

		const shown_stack *stack = shaper_stack(s, bucket);

		vec_for(shown, stack)
			node = table_add(&tree->nodes, &(struct name_node){ node, shown->name });
		vec_at(&tree->weights, node)->self += aggregate->weights.items[bucket].period;
		if (leaves)
			*vec_at(leaves, bucket) = node;
	}
	for (uint32_t node = tree->nodes.count; --node;) {
		struct name_weight *weight = &tree->weights.items[node];

		weight->total += weight->self;
		tree->weights.items[name_tree_node(tree, node)->parent].total += weight->total;
	}
}

void name_tree_init(struct name_tree *tree, struct shaper *s, uint32_t event)
{
	grow_tree(tree, s, event, NULL);
}

void name_tree_release(struct name_tree *tree)
{
	table_release(&tree->nodes);
	vec_release(&tree->weights);
}

static void weigh_branches(struct shaper *s, uint32_t event, id_vec *kept)
{
	SCOPED(name_tree_release) struct name_tree tree;
	SCOPED(drop_vec) id_vec leaves = { 0 };

	grow_tree(&tree, s, event, &leaves);
	for (uint32_t bucket = 1; bucket < leaves.count; bucket++)
		for (uint32_t node = leaves.items[bucket]; node;
		     node = name_tree_node(&tree, node)->parent)
			*vec_at(kept, bucket) +=
				percent_of(tree.weights.items[node].total,
					   tree.weights.items[0].total) >= s->job->view.limit;
}

void shaper_init(struct shaper *s, struct export_job *job)
{
	const key_list *keys = job->view.keys;
	id_vec kept = { 0 };

	*s = (struct shaper){
		.job = job,
		.frames = { .tables = job->symbolizer->tables,
			    .choice = job->view.frames ?: SHOW_ALL,
			    .no_inlines = job->symbolizer->no_inlines },
		.names_functions = !key_list_has(keys, KEY_DSO) && !key_list_has_source_key(keys),
	};
	if (job->view.limit > 0)
		vec_for(event, &job->events)
			weigh_branches(s, *event, &kept);
	s->kept_by_bucket = kept;
}

void shaper_release(struct shaper *s)
{
	frame_filter_release(&s->frames);
	vec_release(&s->stack);
	vec_release(&s->locations);
	vec_release(&s->name_by_location);
	vec_release(&s->kept_by_bucket);
	buffer_release(&s->text);
}
