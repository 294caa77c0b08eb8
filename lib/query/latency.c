#include "lib/query/latency.h"

#include "lib/base/units.h"
#include "lib/query/caveats.h"
#include "lib/query/durations.h"

#define NOTABLE_COST_PERCENT 10

/* The id of the row of each bucket in the slice. */
static void find_rows(struct grouping *grouping, const struct slice *slice, id_vec *out)
{
	SCOPED(drop_vec) id_vec leaf = { 0 }, rows = { 0 };

	vec_for(bucket, &slice->buckets) {
		const struct sample_context *context = aggregate_context(slice->aggregate, *bucket);

		*vec_at(&leaf, 0) = symbolizer_leaf(grouping->symbolizer, context->stack);
		grouping_rows_along(grouping, context, &leaf, &rows);
		*vec_at(out, *bucket) = rows.items[0];
	}
}

static void add_timing(struct latencies *l, const id_vec *rows, struct timing timing)
{
	if (timing.bucket >= rows->count || !rows->items[timing.bucket])
		return;

	timing_list *list = vec_at(&l->by_row, rows->items[timing.bucket]);

	vec_push(list, timing);
}

void latencies_init(struct latencies *l, struct grouping *grouping, const struct slice *slice,
		    const timing_list *exact)
{
	SCOPED(drop_vec) id_vec rows = { 0 };

	*l = (struct latencies){ 0 };
	vec_at(&l->by_row, grouping->rows.count);
	find_rows(grouping, slice, &rows);
	for (size_t i = 0; exact && i < exact->count; i++)
		add_timing(l, &rows, exact->items[i]);
	for (size_t i = 0; !exact && i < slice->buckets.count; i++) {
		uint32_t bucket = slice->buckets.items[i];
		struct weight weight = slice->aggregate->weights.items[bucket];

		add_timing(l, &rows,
			   (struct timing){ weight.period / MAX(weight.samples, 1), weight.samples,
					    bucket });
	}
	vec_for(list, &l->by_row)
		vec_sort(list, compare_leading_u64);
}

void latencies_release(struct latencies *l)
{
	vec_for(list, &l->by_row)
		vec_release(list);
	vec_release(&l->by_row);
}

static uint64_t percentile(const timing_list *list, uint64_t count, unsigned int percent)
{
	uint64_t passed = 0;

	vec_for(timing, list) {
		passed += timing->count;
		if (100 * passed >= percent * count)
			return timing->ns;
	}
	return 0;
}

struct latency latencies_of(const struct latencies *l, const struct row *row)
{
	const timing_list *list = &l->by_row.items[row->id];
	uint64_t count = row->self.samples;

	return (struct latency){ percentile(list, count, 0), percentile(list, count, 50),
				 percentile(list, count, 90), percentile(list, count, 99),
				 percentile(list, count, 100) };
}

void latencies_histogram(const struct latencies *l, const struct row *row, histogram *out)
{
	struct histogram_bin bin = { .to_ns = 1 };
	size_t before = out->count;

	vec_for(timing, &l->by_row.items[row->id]) {
		while (timing->ns >= bin.to_ns && bin.to_ns != UINT64_MAX) {
			if (bin.count || out->count > before)
				vec_push(out, bin);
			bin = (struct histogram_bin){ bin.to_ns, duration_next_bound(bin.to_ns),
						      0 };
		}
		bin.count += timing->count;
	}
	if (bin.count)
		vec_push(out, bin);
}

struct span_cost span_cost_of(const struct profile_event *event, uint64_t seen)
{
	uint64_t opened = MAX(seen + event->spans.unclosed, 1);

	return (struct span_cost){ event->spans.probe_ns / opened,
				   event->spans.inside_ns / opened };
}

void caveats_of_spans(string_vec *out, const struct profile_event *event, const struct slice *slice,
		      uint64_t seen)
{
	struct span_cost cost = span_cost_of(event, seen);
	uint64_t inside_ns = cost.inside_ns * slice->weight.samples;
	struct profile_event lossless = *event;

	if (event->lost)
		vec_push(
			out,
			xasprintf(
				"%s hits of %s were lost, so its figures are unsure: some spans are missing, and spans that were open during the loss count as never closed; raise -m, or choose a span that is less frequent",
				format_count(event->lost).text, event->name));
	if (event->spans.unfollowed)
		vec_push(
			out,
			xasprintf(
				"%s call%s of %s ended in a tail call that was not followed, so their times exclude the callee; time the caller or the callee instead, or see \"Timing calls\" in 'prof help functions'",
				format_count(event->spans.unfollowed).text,
				plural(event->spans.unfollowed), event->name));
	if (percent_of(inside_ns, slice->weight.period) >= NOTABLE_COST_PERCENT)
		vec_push(
			out,
			xasprintf(
				"the spans of %s are so short that about %s of their time is probe overhead; the counts are still correct, but use CPU sampling to measure the time",
				event->name,
				format_share(MIN(inside_ns, slice->weight.period),
					     slice->weight.period)
					.text));
	lossless.lost = 0;
	caveats_of_event(out, &lossless, slice, seen);
}
