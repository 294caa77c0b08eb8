#include "lib/query/calltree.h"

const char calltree_cut_name[] = "[stack cut]";

struct builder {
	struct calltree *tree;
	struct grouping *grouping;
	const struct calltree_request *request;
	uint32_t cut_name;
	bool has_frame_key;
	id_vec locations, rows, names; /* of the current stack, leaf first */
	id_vec last_bucket;	       /* by root */
};

static uint32_t add_node(struct calltree *tree, uint32_t parent, uint32_t name)
{
	vec_push(&tree->nodes, (struct tree_node){ .name = name, .parent = parent });
	return tree->nodes.count - 1;
}

static bool is_in_kernel(const struct builder *b, size_t position)
{
	const struct symbolizer *symbolizer = b->grouping->symbolizer;

	return position < b->locations.count &&
	       tables_frame_module(symbolizer->tables,
				   symbolizer->locations.items[b->locations.items[position]].frame)
			       ->kind == MODULE_KERNEL;
}

/*
 * Adds `weight` to the child of `parent` for the name at `position`, creating it if needed. Most
 * nodes have one child, so the first child is checked directly and is not in the map.
 */
static uint32_t descend(struct builder *b, uint32_t parent, size_t position, struct weight weight)
{
	struct calltree *tree = b->tree;
	uint32_t name = b->names.items[position], first = tree->nodes.items[parent].first_child;
	uint32_t node = !first || tree->nodes.items[first].name == name
				? first
				: map_get(&tree->children, pair_key(parent, name));

	if (!node) {
		node = add_node(tree, parent, name);
		tree->nodes.items[node].in_kernel = is_in_kernel(b, position);
		if (first) {
			map_put(&tree->children, pair_key(parent, name), node);
			tree->nodes.items[node].next_sibling =
				tree->nodes.items[first].next_sibling;
			tree->nodes.items[first].next_sibling = node;
		} else {
			tree->nodes.items[parent].first_child = node;
		}
	}
	weight_add(&tree->nodes.items[node].weight, weight);
	return node;
}

/*
 * Adds a path under `node` for the callers or callees of the frame at position `from`. To add the
 * whole stack, pass a position just outside it.
 */
static void add_path(struct builder *b, uint32_t node, ptrdiff_t from, struct weight weight)
{
	ptrdiff_t stride = b->request->direction == TREE_CALLERS ? 1 : -1,
		  count = (ptrdiff_t)b->names.count;
	uint32_t previous = from >= 0 && from < count ? b->names.items[from] : 0;

	weight_add(&b->tree->nodes.items[node].weight, weight);
	for (ptrdiff_t i = from + stride; i >= 0 && i < count; i += stride) {
		if (b->names.items[i] != previous)
			node = descend(b, node, i, weight);
		previous = b->names.items[i];
	}
}

static void load_stack(struct builder *b, const struct sample_context *context)
{
	struct symbolizer *symbolizer = b->grouping->symbolizer;

	symbolizer_stack(symbolizer, context->stack, &b->locations);
	/* If no sort key depends on the frame, all frames are in one row: look up only the leaf. */
	grouping_rows_along(
		b->grouping, context,
		b->has_frame_key ? &b->locations : &(id_vec){ b->locations.items, 1, 1 }, &b->rows);
	b->names.count = 0;
	vec_for(location, &b->locations)
		vec_push(&b->names, symbolizer->locations.items[*location].function);
	if (context->stack_end != STACK_COMPLETE)
		vec_push(&b->names, b->cut_name);
}

static void add_bucket(struct builder *b, const struct aggregate *aggregate, uint32_t bucket)
{
	bool upward = b->request->direction == TREE_CALLERS;
	struct weight weight = aggregate->weights.items[bucket];

	load_stack(b, aggregate_context(aggregate, bucket));

	size_t depth = b->request->self_only || !b->has_frame_key ? 1 : b->rows.count;

	/* Under recursion, callers count from the innermost frame, callees from the outermost. */
	for (size_t n = 0; n < depth; n++) {
		size_t i = upward ? n : depth - 1 - n;
		uint32_t root = map_get(&b->tree->roots, b->rows.items[i]);

		if (!root || *vec_at(&b->last_bucket, root) == bucket)
			continue;
		b->last_bucket.items[root] = bucket;
		if (b->has_frame_key)
			add_path(b, root, (ptrdiff_t)i, weight);
		else
			add_path(b, root, upward ? -1 : (ptrdiff_t)b->names.count, weight);
	}
}

static int compare_lightest_first(const void *left, const void *right, void *context)
{
	const struct builder *b = context;
	const struct tree_node *x = &b->tree->nodes.items[*(const uint32_t *)left],
			       *y = &b->tree->nodes.items[*(const uint32_t *)right];
	const struct tables *tables = b->grouping->symbolizer->tables;

	return COMPARE(x->weight.period, y->weight.period)
		       ?: strcmp(tables_text(tables, y->name), tables_text(tables, x->name));
}

static void sort_children(struct builder *b)
{
	SCOPED(drop_vec) id_vec order = { 0 };
	struct tree_node *nodes = b->tree->nodes.items;

	for (uint32_t parent = 1; parent < b->tree->nodes.count; parent++) {
		order.count = 0;
		for (uint32_t node = nodes[parent].first_child; node;
		     node = nodes[node].next_sibling)
			vec_push(&order, node);
		if (order.count < 2)
			continue;
		qsort_r(order.items, order.count, sizeof(uint32_t), compare_lightest_first, b);
		nodes[parent].first_child = 0;
		vec_for(node, &order) {
			nodes[*node].next_sibling = nodes[parent].first_child;
			nodes[parent].first_child = *node;
		}
	}
}

void calltree_init(struct calltree *tree, struct grouping *grouping, const struct slice *slice,
		   const struct calltree_request *request)
{
	struct builder b = {
		.tree = tree,
		.grouping = grouping,
		.request = request,
		.cut_name = tables_add_text(grouping->symbolizer->tables, calltree_cut_name),
		.has_frame_key = key_list_has_frame_key(grouping->keys),
	};

	*tree = (struct calltree){ 0 };
	add_node(tree, 0, 0);
	for (size_t i = 0; i < request->row_count; i++)
		map_put(&tree->roots, request->rows[i].id, add_node(tree, 0, 0));
	vec_for(bucket, &slice->buckets)
		add_bucket(&b, slice->aggregate, *bucket);
	sort_children(&b);
	vec_release(&b.locations);
	vec_release(&b.rows);
	vec_release(&b.names);
	vec_release(&b.last_bucket);
}

void calltree_release(struct calltree *tree)
{
	vec_release(&tree->nodes);
	map_release(&tree->children);
	map_release(&tree->roots);
}
