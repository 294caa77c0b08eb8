#include "lib/query/grouping.h"

static uint32_t keep_scratch(struct grouping *g, struct interner *parts)
{
	return interner_add(
		parts, (struct bytes){ g->scratch.items, g->scratch.count * sizeof(struct value) });
}

uint32_t grouping_context_part(struct grouping *g, const struct sample_context *context)
{
	g->scratch.count = 0;
	vec_for(key, g->keys) {
		if (key_is_of_frame(key))
			continue;

		struct value value = context_value(g->symbolizer->tables, key, context);

		/* A label that could not be read is not the same as one that was not there. */
		if (key->kind == KEY_LABEL && value.kind == VALUE_NULL)
			value.bits = context->labels_state == LABELS_UNREAD;
		if ((key->kind == KEY_PID || key->kind == KEY_TID) && value.bits == OTHER_ID)
			value = (struct value){ .kind = VALUE_TEXT,
						.bits = tables_add_text(g->symbolizer->tables,
									OTHER_TEXT) };
		vec_push(&g->scratch, value);
	}
	return keep_scratch(g, &g->context_parts);
}

static uint32_t frame_part(struct grouping *g, uint32_t location)
{
	uint32_t *known = vec_at(&g->part_by_location, location);

	if (!*known) {
		g->scratch.count = 0;
		vec_for(key, g->keys)
			if (key_is_of_frame(key))
				vec_push(&g->scratch, location_value(g->symbolizer, key, location));
		*known = keep_scratch(g, &g->frame_parts) + 1;
	}
	return *known - 1;
}

static struct row *row_for(struct grouping *g, uint32_t context, uint32_t frame, uint32_t location)
{
	uint64_t id = map_get(&g->row_by_parts, pair_key(context, frame));

	if (!id) {
		id = g->rows.count + 1;
		vec_push(&g->rows, (struct row){ .id = id,
						 .context_part = context,
						 .frame_part = frame,
						 .location = location });
		map_put(&g->row_by_parts, pair_key(context, frame), id);
	}
	return &g->rows.items[id - 1];
}

static void add_to_row(struct grouping *g, struct row *row, const struct aggregate *aggregate,
		       uint32_t bucket, bool is_leaf)
{
	if (row->last_bucket == bucket)
		return;
	row->last_bucket = bucket;
	weight_add(&row->total, aggregate->weights.items[bucket]);
	if (row->thread && !is_leaf)
		return;

	const struct tables *tables = g->symbolizer->tables;
	uint32_t id = aggregate_context(aggregate, bucket)->thread;
	const struct thread_name *candidate = tables_thread(tables, id),
				 *chosen = tables_thread(tables, row->thread);

	if (candidate->pid != OTHER_ID &&
	    (!row->thread || candidate->tid == candidate->pid || chosen->tid != chosen->pid))
		row->thread = id;
	if (is_leaf)
		weight_add(&row->self, aggregate->weights.items[bucket]);
}

static struct row *row_at(struct grouping *g, uint32_t context, uint32_t location)
{
	if (context)
		return row_for(g, context, frame_part(g, location), location);

	uint32_t *known = vec_at(&g->row_by_location, location);

	*known = *known ?: row_for(g, 0, frame_part(g, location), location)->id;
	return &g->rows.items[*known - 1];
}

/* A node in the tree of the stacks that have samples. There can be millions, so keep it small. */
struct subtree {
	uint32_t first_child, next_sibling;
	uint32_t first_bucket;
};

struct tree_walk {
	struct subtree *trees; /* by stack */
	uint32_t *next_bucket; /* by bucket: the next bucket with the same stack */
	id_vec open;	       /* by row: how many of its locations are on the current path */
	struct weight passed;  /* running sum of the stacks entered so far */
};

static void tree_walk_release(struct tree_walk *w)
{
	free(w->trees);
	free(w->next_bucket);
	vec_release(&w->open);
}

/* The walk uses only differences of its running sum, so that may wrap around. */
static void add_wrapping(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

/*
 * A row's total is how much the running sum grows between entering the row's outermost location on
 * the path and leaving it: subtract the sum on entry, and add it on exit.
 */
static void cross_frame(struct grouping *g, struct tree_walk *w, uint32_t stack, bool is_entering)
{
	struct location_range range = symbolizer_locations(
		g->symbolizer, tables_stack(g->symbolizer->tables, stack)->frame);

	for (uint32_t location = range.first; location < range.end; location++) {
		struct row *row = row_at(g, 0, location);
		uint32_t *count = vec_at(&w->open, row->id);

		if (is_entering && !(*count)++)
			add_wrapping(&row->total,
				     (struct weight){ -w->passed.samples, -w->passed.period });
		else if (!is_entering && !--*count)
			add_wrapping(&row->total, w->passed);
	}
}

static void walk_subtrees(struct grouping *g, struct tree_walk *w, const struct weight *weights)
{
	const struct subtree *trees = w->trees;

	for (uint32_t stack = trees[0].first_child, next; stack; stack = next) {
		cross_frame(g, w, stack, true);
		for (uint32_t b = trees[stack].first_bucket; b; b = w->next_bucket[b])
			add_wrapping(&w->passed, weights[b]);
		for (next = trees[stack].first_child; !next && stack;
		     stack = tables_stack(g->symbolizer->tables, stack)->caller) {
			cross_frame(g, w, stack, false);
			next = trees[stack].next_sibling;
		}
	}
}

/*
 * If all sort keys depend only on the frame, one depth-first walk of the tree of stacks gives all
 * totals. Stacks share most of their callers, so that is far less work than walking each stack.
 */
static void add_by_frames(struct grouping *g, const struct slice *slice)
{
	const struct tables *tables = g->symbolizer->tables;
	const struct weight *weights = slice->aggregate->weights.items;
	SCOPED(tree_walk_release)
	struct tree_walk w = {
		.trees = xcalloc(tables->stacks.count, sizeof(*w.trees)),
		.next_bucket = xcalloc(slice->aggregate->contexts.count, sizeof(*w.next_bucket)),
	};

	vec_for(bucket, &slice->buckets) {
		uint32_t stack = aggregate_context(slice->aggregate, *bucket)->stack;
		struct row *row = row_at(g, 0, symbolizer_leaf(g->symbolizer, stack));

		weight_add(&row->self, weights[*bucket]);
		if (!stack)
			weight_add(&row->total, weights[*bucket]);
		w.next_bucket[*bucket] = w.trees[stack].first_bucket;
		w.trees[stack].first_bucket = *bucket;
	}
	/* A caller's stack id is lower than its callees', so this links children before parents. */
	for (uint32_t stack = tables->stacks.count; --stack;) {
		struct subtree *tree = &w.trees[stack],
			       *caller = &w.trees[tables_stack(tables, stack)->caller];

		if (tree->first_bucket || tree->first_child) {
			tree->next_sibling = caller->first_child;
			caller->first_child = stack;
		}
	}
	walk_subtrees(g, &w, weights);
}

static bool has_only_frame_keys(const key_list *keys)
{
	vec_for(key, keys)
		if (!key_is_of_frame(key))
			return false;
	return keys->count;
}

void grouping_init(struct grouping *g, const key_list *keys, struct symbolizer *symbolizer,
		   const struct slice *slice, bool with_totals)
{
	SCOPED(drop_vec) id_vec locations = { 0 };
	bool has_frame_key = key_list_has_frame_key(keys);

	*g = (struct grouping){ .keys = keys, .symbolizer = symbolizer };
	if (with_totals && has_only_frame_keys(keys)) {
		add_by_frames(g, slice);
		return;
	}
	vec_for(bucket, &slice->buckets) {
		const struct sample_context *context = aggregate_context(slice->aggregate, *bucket);
		uint32_t part = grouping_context_part(g, context);

		if (!has_frame_key) {
			add_to_row(g, row_for(g, part, 0, 0), slice->aggregate, *bucket, true);
			continue;
		}
		if (with_totals)
			symbolizer_stack(symbolizer, context->stack, &locations);
		else
			*vec_at(&locations, 0) = symbolizer_leaf(symbolizer, context->stack);
		vec_for(location, &locations)
			add_to_row(g, row_at(g, part, *location), slice->aggregate, *bucket,
				   location == locations.items);
	}
}

void grouping_release(struct grouping *g)
{
	vec_release(&g->rows);
	interner_release(&g->context_parts);
	interner_release(&g->frame_parts);
	vec_release(&g->part_by_location);
	map_release(&g->row_by_parts);
	vec_release(&g->row_by_location);
	vec_release(&g->scratch);
}

struct value grouping_value(const struct grouping *g, const struct row *row, size_t key_index)
{
	bool of_frame = key_is_of_frame(&g->keys->items[key_index]);
	const struct value *part = interner_get(of_frame ? &g->frame_parts : &g->context_parts,
						of_frame ? row->frame_part : row->context_part)
					   .data;

	for (size_t i = 0; i < key_index; i++)
		part += key_is_of_frame(&g->keys->items[i]) == of_frame;
	return *part;
}

struct sorting {
	const struct grouping *grouping;
	enum row_order order;
};

static int compare_keys(const struct grouping *g, const struct row *a, const struct row *b)
{
	const struct tables *tables = g->symbolizer->tables;
	int order = 0;

	for (size_t i = 0; !order && i < g->keys->count; i++) {
		struct value x = grouping_value(g, a, i), y = grouping_value(g, b, i);

		if (x.kind == VALUE_TEXT && y.kind == VALUE_TEXT)
			order = strcmp(tables_text(tables, x.bits), tables_text(tables, y.bits));
		else
			order = COMPARE(y.kind, x.kind)
					?: COMPARE((int64_t)x.bits, (int64_t)y.bits);
	}
	return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const struct row *a = left, *b = right;
	const struct grouping *g = sorting->grouping;

	/* With time as the first key, intervals come in their own order. */
	if (g->keys->count && g->keys->items[0].kind == KEY_TIME &&
	    grouping_value(g, a, 0).bits != grouping_value(g, b, 0).bits)
		return compare_keys(g, a, b);

	int by_self = COMPARE(b->self.period, a->self.period),
	    by_total = COMPARE(b->total.period, a->total.period);
	int order = sorting->order == ORDER_BY_SELF ? by_self ?: by_total : by_total ?: by_self;

	return order && sorting->order != ORDER_BY_NAME ? order
							: compare_keys(sorting->grouping, a, b);
}

void grouping_sort(struct grouping *g, enum row_order order)
{
	if (g->rows.count)
		qsort_r(g->rows.items, g->rows.count, sizeof(struct row), compare_rows,
			&(struct sorting){ g, order });
}

uint32_t grouping_row_id(struct grouping *g, uint32_t part, uint32_t location)
{
	if (!part && location < g->row_by_location.count && g->row_by_location.items[location])
		return g->row_by_location.items[location];
	return map_get(
		&g->row_by_parts,
		pair_key(part, key_list_has_frame_key(g->keys) ? frame_part(g, location) : 0));
}

void grouping_rows_along(struct grouping *g, const struct sample_context *context,
			 const id_vec *locations, id_vec *out)
{
	uint32_t part = grouping_context_part(g, context);

	out->count = 0;
	vec_for(location, locations)
		vec_push(out, grouping_row_id(g, part, *location));
}
