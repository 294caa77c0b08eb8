/*
 * A profile has thousands of rows, and some would pass any fixed significance level by chance. So
 * FALSE_ALARM_RATE is divided among the tests (a weighted Bonferroni correction). The test of the
 * overall total gets this fraction. The rows share the rest in proportion to their samples, so that
 * large rows, where a change of a few percent matters, get most of it.
 */
#include "lib/query/comparison.h"

#include <math.h>

#define WHOLE_PART_OF_RATE 0.05

struct builder {
	const struct comparison_request *request;
	struct comparison *comparison;
	struct interner names; /* the text of each row's keys; its id here is the change's id */
	size_t runs[SIDE_COUNT];
	/*
	 * For each change id, the cost in each old run and then in each new run; id 0 is the
	 * overall total.
	 */
	VEC(double) by_run;
	id_vec id_by_row, last_bucket, locations, rows;
	double samples; /* of all changes, on both sides */
};

static void builder_release(struct builder *b)
{
	interner_release(&b->names);
	vec_release(&b->by_run);
	vec_release(&b->id_by_row);
	vec_release(&b->last_bucket);
	vec_release(&b->locations);
	vec_release(&b->rows);
}

static double *runs_of(struct builder *b, uint32_t id, enum side side)
{
	size_t stride = b->runs[SIDE_OLD] + b->runs[SIDE_NEW];

	vec_at(&b->by_run, (id + 1) * stride - 1);
	return &b->by_run.items[id * stride + (side == SIDE_NEW ? b->runs[SIDE_OLD] : 0)];
}

static uint32_t id_of(struct builder *b, const struct grouping *grouping, const struct row *row)
{
	SCOPED(buffer_release) struct buffer name = { 0 }, text = { 0 };

	for (size_t key = 0; key < grouping->keys->count; key++, text.size = 0) {
		struct value value = grouping_value(grouping, row, key);

		value_format(&text, grouping->symbolizer->tables, &value);
		buffer_add_byte(&name, value.kind == VALUE_NULL ? 1 + value.bits : 0);
		buffer_add_blob(&name, buffer_bytes(&text));
	}
	return interner_add(&b->names, buffer_bytes(&name));
}

static void match_rows(struct builder *b, enum side side)
{
	const struct grouping *grouping = b->request->sides[side].grouping;

	vec_for(row, &grouping->rows) {
		uint32_t id = id_of(b, grouping, row);
		struct change *change = vec_at(&b->comparison->changes, id - 1);

		change->id = id;
		change->rows[side] = change->rows[side] ?: row;
		*vec_at(&b->id_by_row, row->id) = id;
	}
}

static size_t run_of(const struct comparison_side *side, const struct sample_context *context)
{
	uint32_t file = tables_thread(side->grouping->symbolizer->tables, context->thread)->file;

	for (size_t run = 0; run < side->runs->count; run++)
		if (side->runs->items[run] == file)
			return run;
	return 0;
}

static void find_rows(struct builder *b, struct grouping *grouping,
		      const struct sample_context *context)
{
	b->locations.count = 0;
	if (!key_list_has_frame_key(grouping->keys))
		vec_push(&b->locations, 0);
	else if (b->request->by_total)
		symbolizer_stack(grouping->symbolizer, context->stack, &b->locations);
	else
		vec_push(&b->locations, symbolizer_leaf(grouping->symbolizer, context->stack));
	grouping_rows_along(grouping, context, &b->locations, &b->rows);
}

static void add_bucket(struct builder *b, enum side side, uint32_t bucket)
{
	const struct comparison_side *s = &b->request->sides[side];
	const struct sample_context *context = aggregate_context(s->slice->aggregate, bucket);
	struct moments moments = { (double)s->slice->aggregate->weights.items[bucket].period,
				   s->squares[bucket] };
	size_t run = run_of(s, context);

	moments_add(&b->comparison->whole.moments[side], moments);
	runs_of(b, 0, side)[run] += moments.sum;
	find_rows(b, s->grouping, context);
	vec_for(row, &b->rows) {
		uint32_t id = b->id_by_row.items[*row];

		if (!id || *vec_at(&b->last_bucket, id) == bucket)
			continue;
		b->last_bucket.items[id] = bucket;
		moments_add(&b->comparison->changes.items[id - 1].moments[side], moments);
		runs_of(b, id, side)[run] += moments.sum;
	}
}

static double samples_of(const struct builder *b, const struct change *change)
{
	double samples = 0;

	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (change->rows[side])
			samples +=
				(double)(b->request->by_total ? change->rows[side]->total.samples
							      : change->rows[side]->self.samples);
	return samples;
}

/*
 * A machine's speed drifts, so runs differ by more than sampling error. With several runs, a change
 * must also pass a t-test against that run-to-run variation.
 */
static bool stands_out_from_runs(struct builder *b, const struct change *change, bool by_share)
{
	double *values = runs_of(b, change->id, SIDE_OLD);
	const double *wholes = runs_of(b, 0, SIDE_OLD);
	size_t old = b->runs[SIDE_OLD], new = b->runs[SIDE_NEW];

	for (size_t run = 0; by_share && run < old + new; run++)
		values[run] /= wholes[run] ?: 1;
	return p_value_of_runs(values, old, values + old, new) <= FALSE_ALARM_RATE;
}

static void judge(struct builder *b, struct change *change, bool by_share, double part_of_rate)
{
	const double *compared = by_share ? change->share : change->cost;
	struct observation seen[SIDE_COUNT];

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		seen[side] = (struct observation){
			change->moments[side], b->comparison->whole.moments[side],
			(double)(b->request->sides[side].calls ?: b->runs[side])
		};
		change->cost[side] = seen[side].part.sum / seen[side].runs;
		change->share[side] = 100 * seen[side].part.sum / (seen[side].whole.sum ?: 1);
	}
	change->size = compared[SIDE_NEW] - compared[SIDE_OLD];
	change->growth = change->size ? 100 * change->size / compared[SIDE_OLD] : 0;
	change->p_value =
		(by_share ? p_value_of_share : p_value_of_cost)(&seen[SIDE_OLD], &seen[SIDE_NEW]);
	if (change->p_value < FALSE_ALARM_RATE * part_of_rate &&
	    stands_out_from_runs(b, change, by_share))
		change->verdict = change->size > 0 ? VERDICT_UP : VERDICT_DOWN;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(!a->verdict, !b->verdict)
		       ?: COMPARE(fabs(b->size), fabs(a->size))
				  ?: COMPARE(a->id, b->id);
}

/* Removes rows without samples: when self cost is compared, the functions that are never a leaf. */
static void drop_empty(struct builder *b)
{
	struct comparison *c = b->comparison;
	size_t kept = 0;

	vec_for(change, &c->changes) {
		b->samples += samples_of(b, change);
		if (samples_of(b, change) > 0)
			c->changes.items[kept++] = *change;
	}
	c->changes.count = kept;
}

void comparison_init(struct comparison *c, const struct comparison_request *request)
{
	SCOPED(builder_release) struct builder b = { .request = request, .comparison = c };

	*c = (struct comparison){ 0 };
	for (enum side side = 0; side < SIDE_COUNT; side++)
		b.runs[side] = request->sides[side].runs->count ?: 1;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		match_rows(&b, side);
		vec_release(&b.last_bucket);
		vec_for(bucket, &request->sides[side].slice->buckets)
			add_bucket(&b, side, *bucket);
	}
	drop_empty(&b);
	judge(&b, &c->whole, false, WHOLE_PART_OF_RATE);
	vec_for(change, &c->changes)
		judge(&b, change, request->by_share,
		      (1 - WHOLE_PART_OF_RATE) * samples_of(&b, change) / b.samples);
	vec_sort(&c->changes, compare_changes);
}

void comparison_release(struct comparison *c)
{
	vec_release(&c->changes);
}

const char *verdict_name(enum verdict verdict)
{
	return verdict == VERDICT_UP ? "up" : verdict == VERDICT_DOWN ? "down" : "noise";
}
