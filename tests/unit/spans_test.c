#include "lib/analysis/spans/spans.h"
#include "tests/unit/check.h"

enum {
	GOROUTINE = 0xc000,
};

static void set_label(struct spans *spans, uint32_t pid, uint64_t goroutine)
{
	const struct field label = { .key = bytes_of("shard"), .kind = VALUE_SIGNED, .bits = 7 };

	spans_open(spans,
		   &(struct span_hit){ .record = &(struct record){ .pid = pid, .tid = pid + 1 },
				       .event = spans->events->events.items,
				       .at.goroutine = goroutine,
				       .labels = &label,
				       .count = 1 });
}

static size_t count_labels(const struct spans *spans, uint32_t pid, uint64_t goroutine)
{
	SCOPED(drop_vec) field_list labels = { 0 };

	assert_true(spans_read(
		spans, &(struct span_query){ pid, pid + 2, goroutine, 1, { 0 }, NULL }, &labels));
	return labels.count;
}

TEST(goroutines_keep_their_labels_until_their_own_process_ends)
{
	struct event setter = { .use = USE_SET_LABEL, .span = 1 };
	struct event_list events = { .events = { &setter, 1, 1 }, .spans = 1 };
	SCOPED(spans_release) struct spans spans;

	spans_init(&spans, &events, NULL);

	set_label(&spans, 10, GOROUTINE);
	set_label(&spans, 10, 2 * (uint64_t)GOROUTINE);
	set_label(&spans, 20, GOROUTINE);
	spans_apply(&spans, &(struct record){ .kind = RECORD_EXIT, .pid = 10, .tid = 11 });
	assert_int_equal(count_labels(&spans, 10, GOROUTINE), 1);
	spans_apply(&spans, &(struct record){ .kind = RECORD_EXIT, .pid = 10, .tid = 10 });
	assert_int_equal(spans.owners.count, 1);
	assert_int_equal(count_labels(&spans, 10, GOROUTINE), 0);
	assert_int_equal(count_labels(&spans, 20, GOROUTINE), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(goroutines_keep_their_labels_until_their_own_process_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
