#include "lib/query/stack_forest.h"

struct grower {
	struct stack_forest *forest;
	struct symbolizer *symbolizer;
	uint32_t *node_of; /* by stack; valid if it is in the current tree */
	uint32_t base;	   /* the node that outermost frames hang from */
	id_vec path;
};

static uint32_t add_node(struct stack_forest *f, uint32_t parent, uint32_t location)
{
	vec_push(&f->nodes, (struct forest_node){ .parent = parent, .location = location });
	return f->nodes.count - 1;
}

static uint32_t add_stack(struct grower *g, uint32_t stack)
{
	const struct tables *tables = g->symbolizer->tables;
	uint32_t node = g->node_of[stack] > g->base ? g->node_of[stack] : g->base;

	/* Even the empty stack has a location, but it is not the caller of the others. */
	while (node == g->base) {
		vec_push(&g->path, stack);
		stack = tables_stack(tables, stack)->caller;
		if (!stack)
			break;
		node = MAX(g->node_of[stack], g->base);
	}
	while (g->path.count) {
		stack = g->path.items[--g->path.count];

		struct location_range range =
			symbolizer_locations(g->symbolizer, tables_stack(tables, stack)->frame);

		while (range.end > range.first)
			node = add_node(g->forest, node, --range.end);
		g->node_of[stack] = node;
	}
	return node;
}

void stack_forest_init(struct stack_forest *f, struct grouping *grouping, const struct slice *slice)
{
	SCOPED(drop_vec) VEC(uint64_t) order = { 0 };
	SCOPED(drop_memory)
	uint32_t *node_of = xcalloc(grouping->symbolizer->tables->stacks.count, sizeof(*node_of));
	struct grower g = { .forest = f, .symbolizer = grouping->symbolizer, .node_of = node_of };

	*f = (struct stack_forest){ 0 };
	add_node(f, 0, LOCATION_TOP);
	vec_for(bucket, &slice->buckets) {
		const struct sample_context *context = aggregate_context(slice->aggregate, *bucket);

		vec_push(&order, pair_key(3 * grouping_context_part(grouping, context) +
						  (context->stack_end != STACK_COMPLETE) +
						  (context->stack_end == STACK_DROPPED),
					  *bucket));
	}
	vec_sort_by_key(&order);
	vec_for(key, &order) {
		uint32_t tree = *key >> 32, bucket = (uint32_t)*key;

		if (key == order.items || key[-1] >> 32 != tree) {
			g.base = add_node(f, 0, LOCATION_TOP);
			vec_push(&f->trees, (struct forest_tree){ g.base, tree / 3 });
			if (tree % 3)
				g.base = add_node(f, g.base,
						  tree % 3 == 1 ? LOCATION_CUT : LOCATION_DROPPED);
		}

		uint32_t leaf = add_stack(&g, aggregate_context(slice->aggregate, bucket)->stack);

		weight_add(&f->nodes.items[leaf].weight, slice->aggregate->weights.items[bucket]);
	}
	vec_release(&g.path);
	for (uint32_t id = f->nodes.count; --id;) {
		struct forest_node *node = &f->nodes.items[id],
				   *parent = &f->nodes.items[node->parent];

		if (!node->parent)
			continue;
		weight_add(&parent->weight, node->weight);
		node->next_sibling = parent->first_child;
		parent->first_child = id;
	}
}

struct weight stack_forest_self(const struct stack_forest *f, uint32_t node)
{
	const struct forest_node *nodes = f->nodes.items;
	struct weight self = nodes[node].weight;

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
		weight_subtract(&self, nodes[child].weight);
	return self;
}

void stack_forest_release(struct stack_forest *f)
{
	vec_release(&f->nodes);
	vec_release(&f->trees);
}
