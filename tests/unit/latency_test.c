#include "lib/query/latency.h"
#include "tests/unit/check.h"
#include "tests/unit/synthetic.h"

/* Spans of 1 to 1,000 microseconds, added up by class as a live run does. */
static void add_spans(struct aggregate *aggregate, struct tables *tables, timing_list *exact)
{
	for (uint64_t ns = 1000000; ns; ns -= 1000) {
		struct sample_context context = { .stack = synthetic_stack(tables, "main;serve"),
						  .length_class = length_class_of(ns) };

		aggregate_add(aggregate, &context, (struct weight){ 1, ns });
		vec_push(exact,
			 (struct timing){ ns, 1, table_add(&aggregate->contexts, &context) });
	}
}

static void check_latency(const struct latencies *latencies, const struct row *row,
			  uint64_t percent)
{
	struct latency got = latencies_of(latencies, row);
	const uint64_t pairs[][2] = { { got.min_ns, 1000 },
				      { got.p50_ns, 500000 },
				      { got.p90_ns, 900000 },
				      { got.p99_ns, 990000 },
				      { got.max_ns, 1000000 } };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		assert_in_range(100 * pairs[i][0], (100 - percent) * pairs[i][1],
				(100 + percent) * pairs[i][1]);
}

static void check_histogram(const struct latencies *latencies, const struct row *row)
{
	SCOPED(drop_vec) histogram steps = { 0 };

	latencies_histogram(latencies, row, &steps);
	assert_int_equal(steps.count, 11);
	vec_for(step, &steps)
		assert_int_equal(step->count, (MIN(step->to_ns, 1001000) - step->from_ns) / 1000);
}

TEST(percentiles_are_exact_from_each_span_and_within_two_percent_from_sums)
{
	SCOPED(profile_release) struct profile profile;
	SCOPED(object_store_release) struct object_store objects = { 0 };
	SCOPED(symbolizer_release)
	struct symbolizer symbolizer = { .tables = &profile.tables, .objects = &objects };
	SCOPED(aggregate_release) struct aggregate aggregate;
	SCOPED(slice_release) struct slice slice;
	SCOPED(grouping_release) struct grouping grouping;
	SCOPED(latencies_release) struct latencies each, sums;
	SCOPED(drop_vec) timing_list exact = { 0 };
	const key_list keys = { 0 };

	profile_init(&profile);
	aggregate_init(&aggregate, true);
	add_spans(&aggregate, &profile.tables, &exact);
	slice_init(&slice, &aggregate, 0, NULL, NULL);
	grouping_init(&grouping, &keys, &symbolizer, &slice, false);
	latencies_init(&each, &grouping, &slice, &exact);
	latencies_init(&sums, &grouping, &slice, NULL);
	check_latency(&each, grouping.rows.items, 0);
	check_latency(&sums, grouping.rows.items, 2);
	check_histogram(&each, grouping.rows.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			percentiles_are_exact_from_each_span_and_within_two_percent_from_sums),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
