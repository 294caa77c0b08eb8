/*
 * A tree is grown from its root. Each of its nodes has a list of places in the stack forest where
 * its stacks go on. Those are split by name among its children, and a child that is too light to be
 * shown is never made, so the cost follows what is shown rather than the number of stacks.
 */
#include "lib/query/calltree.h"

#include "lib/query/stack_forest.h"

const char calltree_cut_name[] = "[stack cut]", calltree_dropped_name[] = "[stack dropped]";

struct place {
	uint32_t node; /* of the forest */
	uint32_t name;
	struct weight weight;
};

typedef VEC(struct place) place_list;

/* A node of the forest that is in a root's row. */
struct start {
	uint32_t node;
	uint32_t outer; /* the position + 1 of the nearest such node among its callers, or 0 */
};

typedef VEC(struct start) start_list;

/* A node of the tree whose children have yet to be made. */
struct pending_node {
	uint32_t node;
	place_list places; /* they have the node's name */
};

/* A function that follows the current parent. */
struct branch {
	uint32_t name, location;
	struct weight weight;
};

struct builder {
	struct calltree *tree;
	struct symbolizer *symbolizer;
	const struct calltree_request *request;
	struct stack_forest forest;
	uint32_t cut_name, dropped_name;
	bool is_upward, has_frame_key;

	VEC(start_list) starts; /* by root */
	id_vec open;		/* by root: its innermost start on the current path, + 1 */
	id_vec path_roots;
	uint32_t *slots;  /* by forest node: its position + 1 in the list being made, or 0 */
	id_vec branch_of; /* by name: the position + 1 of its branch, and then of its pending node;
			     or 0 */
	VEC(struct branch) branches;
	VEC(struct pending_node) pending;
	place_list next;
};

static uint32_t add_node(struct calltree *tree, struct tree_node node)
{
	vec_push(&tree->nodes, node);
	return tree->nodes.count - 1;
}

static uint32_t name_of(const struct builder *b, uint32_t node)
{
	uint32_t location = b->forest.nodes.items[node].location;

	if (location >= LOCATION_DROPPED)
		return location == LOCATION_CUT	      ? b->cut_name
		       : location == LOCATION_DROPPED ? b->dropped_name
						      : 0;
	return b->symbolizer->locations.items[location].function;
}

static void enter(struct builder *b, uint32_t node, uint32_t row)
{
	uint32_t root = row ? map_get(&b->tree->roots, row) : 0;

	/* Under recursion, callees count from the outermost frame. */
	if (!b->is_upward && b->open.items[root])
		root = 0;
	vec_push(&b->path_roots, root);
	if (!root)
		return;
	vec_push(&b->starts.items[root], (struct start){ node, b->open.items[root] });
	b->open.items[root] = b->starts.items[root].count;
}

static void leave(struct builder *b)
{
	uint32_t root = b->path_roots.items[--b->path_roots.count];

	if (root)
		b->open.items[root] = b->starts.items[root].items[b->open.items[root] - 1].outer;
}

static void find_starts(struct builder *b, struct grouping *grouping,
			const struct forest_tree *tree)
{
	const struct forest_node *nodes = b->forest.nodes.items;

	for (uint32_t node = tree->top, next; node; node = next) {
		uint32_t location = nodes[node].location;

		/* If no key depends on the frame, the whole tree is in one row. */
		enter(b, node,
		      location < LOCATION_DROPPED || !b->has_frame_key
			      ? grouping_row_id(grouping, tree->context_part, location)
			      : 0);
		for (next = nodes[node].first_child; !next && node; node = nodes[node].parent) {
			leave(b);
			next = nodes[node].next_sibling;
		}
	}
}

/* Under recursion, callers count from the innermost frame. */
static place_list places_of(const struct builder *b, const start_list *starts)
{
	bool is_self = b->is_upward && (b->request->self_only || !b->has_frame_key);
	place_list places = { 0 };

	vec_for(start, starts) {
		struct weight weight = is_self ? stack_forest_self(&b->forest, start->node)
					       : b->forest.nodes.items[start->node].weight;

		vec_push(&places,
			 (struct place){ start->node,
					 b->has_frame_key ? name_of(b, start->node) : 0, weight });
		if (start->outer && !is_self)
			weight_subtract(&places.items[start->outer - 1].weight, weight);
	}
	return places;
}

/* Direct recursion is one node, so this passes over frames that have the place's own name. */
static void add_caller(struct builder *b, const struct place *place)
{
	uint32_t node = place->node, name = 0;

	/* Each frame of a recursion is a place, so a walk from all of them would be quadratic. */
	if (!place->weight.samples)
		return;
	while (node && (name = name_of(b, node)) == place->name)
		node = b->forest.nodes.items[node].parent;
	if (!node || !name)
		return;
	if (!b->slots[node]) {
		vec_push(&b->next, (struct place){ .node = node, .name = name });
		b->slots[node] = b->next.count;
	}
	weight_add(&b->next.items[b->slots[node] - 1].weight, place->weight);
}

static void find_next_places(struct builder *b, place_list *places)
{
	const struct forest_node *nodes = b->forest.nodes.items;

	b->next.count = 0;
	while (places->count) {
		struct place place = places->items[--places->count];

		if (b->is_upward) {
			add_caller(b, &place);
			continue;
		}
		for (uint32_t child = nodes[place.node].first_child; child;
		     child = nodes[child].next_sibling) {
			struct place callee = { child, name_of(b, child), nodes[child].weight };

			vec_push(callee.name == place.name ? places : &b->next, callee);
		}
	}
	if (b->is_upward)
		vec_for(place, &b->next)
			b->slots[place->node] = 0;
}

static int compare_lightest_first(const void *left, const void *right, void *context)
{
	const struct branch *x = left, *y = right;

	return COMPARE(x->weight.period, y->weight.period)
		       ?: strcmp(tables_text(context, y->name), tables_text(context, x->name));
}

static void find_branches(struct builder *b)
{
	size_t kept = 0;

	b->branches.count = 0;
	vec_for(place, &b->next) {
		uint32_t *position = vec_at(&b->branch_of, place->name);

		if (!*position) {
			vec_push(&b->branches,
				 (struct branch){
					 .name = place->name,
					 .location = b->forest.nodes.items[place->node].location });
			*position = b->branches.count;
		}
		weight_add(&b->branches.items[*position - 1].weight, place->weight);
	}
	vec_for(branch, &b->branches) {
		b->branch_of.items[branch->name] = 0;
		if (branch->weight.period >= b->request->least_period)
			b->branches.items[kept++] = *branch;
	}
	b->branches.count = kept;
	if (kept > 1)
		qsort_r(b->branches.items, kept, sizeof(struct branch), compare_lightest_first,
			b->symbolizer->tables);
}

static enum box_kind kind_at(const struct builder *b, uint32_t location)
{
	const struct tables *tables = b->symbolizer->tables;

	return location >= LOCATION_DROPPED
		       ? BOX_OTHER
		       : box_kind_of(
				 tables,
				 tables_frame_module(
					 tables, b->symbolizer->locations.items[location].frame));
}

static void grow(struct builder *b, struct pending_node parent)
{
	find_next_places(b, &parent.places);
	vec_release(&parent.places);
	find_branches(b);
	vec_for(branch, &b->branches) {
		uint32_t node = add_node(
			b->tree,
			(struct tree_node){
				.name = branch->name,
				.parent = parent.node,
				.next_sibling = b->tree->nodes.items[parent.node].first_child,
				.weight = branch->weight,
				.kind = kind_at(b, branch->location),
				.is_inlined =
					branch->location < LOCATION_DROPPED &&
					b->symbolizer->locations.items[branch->location].inlined });

		b->tree->nodes.items[parent.node].first_child = node;
		vec_push(&b->pending, (struct pending_node){ .node = node });
		b->branch_of.items[branch->name] = b->pending.count;
	}
	vec_for(place, &b->next)
		if (b->branch_of.items[place->name])
			vec_push(&b->pending.items[b->branch_of.items[place->name] - 1].places,
				 *place);
	vec_for(branch, &b->branches)
		b->branch_of.items[branch->name] = 0;
}

static void grow_root(struct builder *b, uint32_t root)
{
	struct pending_node parent = { root, places_of(b, &b->starts.items[root]) };

	vec_release(&b->starts.items[root]);
	vec_for(place, &parent.places)
		weight_add(&b->tree->nodes.items[root].weight, place->weight);
	for (grow(b, parent); b->pending.count;)
		grow(b, b->pending.items[--b->pending.count]);
}

void calltree_init(struct calltree *tree, struct grouping *grouping, const struct slice *slice,
		   const struct calltree_request *request)
{
	struct builder b = {
		.tree = tree,
		.symbolizer = grouping->symbolizer,
		.request = request,
		.cut_name = tables_add_text(grouping->symbolizer->tables, calltree_cut_name),
		.dropped_name =
			tables_add_text(grouping->symbolizer->tables, calltree_dropped_name),
		.is_upward = request->direction == TREE_CALLERS,
		.has_frame_key = key_list_has_frame_key(grouping->keys),
	};

	*tree = (struct calltree){ 0 };
	add_node(tree, (struct tree_node){ 0 });
	for (size_t i = 0; i < request->row_count; i++)
		map_put(&tree->roots, request->rows[i].id, add_node(tree, (struct tree_node){ 0 }));
	stack_forest_init(&b.forest, grouping, slice);
	vec_at(&b.starts, request->row_count);
	vec_at(&b.open, request->row_count);
	b.slots = xcalloc(b.forest.nodes.count, sizeof(*b.slots));
	vec_for(stacks, &b.forest.trees)
		find_starts(&b, grouping, stacks);
	for (uint32_t root = 1; root <= request->row_count; root++)
		grow_root(&b, root);
	stack_forest_release(&b.forest);
	vec_release(&b.starts);
	vec_release(&b.open);
	vec_release(&b.path_roots);
	free(b.slots);
	vec_release(&b.branch_of);
	vec_release(&b.branches);
	vec_release(&b.pending);
	vec_release(&b.next);
}

void calltree_release(struct calltree *tree)
{
	vec_release(&tree->nodes);
	map_release(&tree->roots);
}
