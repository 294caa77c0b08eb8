#include "lib/profile/grouping.h"

static uint32_t keep_scratch(struct grouping *g, struct interner *parts)
{
	return interner_add(
		parts, (struct bytes){ g->scratch.items, g->scratch.count * sizeof(struct value) });
}

static uint32_t context_part(struct grouping *g, const struct context *context)
{
	g->scratch.count = 0;
	vec_for(key, g->keys) {
		if (key_is_of_frame(key))
			continue;

		struct value value = context_value(g->naming->tables, key, context);

		/* A label that could not be read is not the same as one that was not there. */
		if (value.kind == VALUE_NULL)
			value.bits = context->labels_state == LABELS_UNREAD;
		if ((key->kind == KEY_PID || key->kind == KEY_TID) && value.bits == OTHER_ID)
			value = (struct value){ .kind = VALUE_TEXT,
						.bits = tables_add_text(g->naming->tables,
									OTHER_TEXT) };
		vec_push(&g->scratch, value);
	}
	return keep_scratch(g, &g->context_parts);
}

static uint32_t frame_part(struct grouping *g, uint32_t place)
{
	uint32_t *known = vec_at(&g->part_by_place, place);

	if (!*known) {
		g->scratch.count = 0;
		vec_for(key, g->keys)
			if (key_is_of_frame(key))
				vec_push(&g->scratch, naming_place_value(g->naming, key, place));
		*known = keep_scratch(g, &g->frame_parts) + 1;
	}
	return *known - 1;
}

static struct row *row_for(struct grouping *g, uint32_t context, uint32_t frame, uint32_t place)
{
	uint64_t id = map_get(&g->row_by_parts, pair_key(context, frame));

	if (!id) {
		id = g->rows.count + 1;
		vec_push(&g->rows, (struct row){ .id = id,
						 .context_part = context,
						 .frame_part = frame,
						 .place = place });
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

	const struct tables *tables = g->naming->tables;
	uint32_t id = aggregate_context(aggregate, bucket)->thread;
	const struct thread_name *candidate = tables_thread(tables, id),
				 *chosen = tables_thread(tables, row->thread);

	if (candidate->pid != OTHER_ID &&
	    (!row->thread || candidate->tid == candidate->pid || chosen->tid != chosen->pid))
		row->thread = id;
	if (is_leaf)
		weight_add(&row->self, aggregate->weights.items[bucket]);
}

void grouping_init(struct grouping *g, const key_list *keys, struct naming *naming,
		   const struct slice *slice, bool with_totals)
{
	SCOPED(drop_vec) id_vec places = { 0 };
	bool has_frame_key = key_list_has_frame_key(keys);

	*g = (struct grouping){ .keys = keys, .naming = naming };
	vec_for(bucket, &slice->buckets) {
		const struct context *context = aggregate_context(slice->aggregate, *bucket);
		uint32_t part = context_part(g, context);

		if (!has_frame_key) {
			add_to_row(g, row_for(g, part, 0, 0), slice->aggregate, *bucket, true);
			continue;
		}
		if (with_totals)
			naming_stack(naming, context->stack, &places);
		else
			*vec_at(&places, 0) = naming_leaf(naming, context->stack);
		vec_for(place, &places)
			add_to_row(g, row_for(g, part, frame_part(g, *place), *place),
				   slice->aggregate, *bucket, place == places.items);
	}
}

void grouping_release(struct grouping *g)
{
	vec_release(&g->rows);
	interner_release(&g->context_parts);
	interner_release(&g->frame_parts);
	vec_release(&g->part_by_place);
	map_release(&g->row_by_parts);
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
	const struct tables *tables = g->naming->tables;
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

void grouping_rows_along(struct grouping *g, const struct context *context, const id_vec *places,
			 id_vec *out)
{
	uint32_t part = context_part(g, context);

	out->count = 0;
	vec_for(place, places)
		vec_push(out, map_get(&g->row_by_parts, pair_key(part, frame_part(g, *place))));
}
