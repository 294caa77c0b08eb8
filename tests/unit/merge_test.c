#include "lib/query/merge.h"

#include "lib/query/condition.h"
#include "tests/unit/check.h"
#include "tests/unit/synthetic.h"

struct last_sample {
	struct sample_sink sink;
	struct sample sample;
};

static struct error *keep(struct sample_sink *sink, const struct sample *sample)
{
	CONTAINER_OF(sink, struct last_sample, sink)->sample = *sample;
	return NULL;
}

static void merge_hit(struct merger *merger, int field_offset)
{
	static const uint32_t record[] = { 1, 0, 11, 22 };
	SCOPED(profile_release) struct profile part;

	profile_init(&part);
	synthetic_add_event(&part, "demo:hit", "events");
	free(part.events.items->format);
	part.events.items->format =
		xasprintf("name: hit\nID: 1\nformat:\n"
			  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			  "\tfield:int count;\toffset:%d;\tsize:4;\tsigned:1;\n\n"
			  "print fmt: \"%%d\", REC->count\n",
			  field_offset);
	merger_begin(merger, &part);
	assert_ok(merger->input.take(&merger->input,
				     &(struct sample){ .payload = { record, sizeof(record) } }));
	merger_end(merger, "part");
}

TEST(a_tracepoint_of_another_kernel_is_read_by_its_own_layout)
{
	SCOPED(profile_release) struct profile whole;
	SCOPED(merger_release) struct merger merger;
	struct last_sample last = { .sink = { keep } };

	profile_init(&whole);
	merger_init(&merger, &whole, &last.sink);
	merge_hit(&merger, 8);
	assert_int_equal(last.sample.payload.size, 16);
	merge_hit(&merger, 12);
	assert_int_equal(whole.events.count, 1);
	assert_int_equal(last.sample.payload.size, 0);
	assert_int_equal(tables_set(&whole.tables, last.sample.arguments).items->bits, 22);
}

TEST(a_condition_on_an_unknown_cpu_needs_no_extra_memory)
{
	SCOPED(tables_release) struct tables tables;
	SCOPED(condition_list_release) condition_list conditions = { 0 };

	tables_init(&tables);
	assert_ok(condition_list_add(&conditions, "cpu=0"));
	assert_false(condition_list_holds(&conditions, &(struct symbolizer){ .tables = &tables },
					  &(struct sample_context){ .cpu = CPU_UNKNOWN }, 0));
	assert_int_equal(conditions.items->verdicts.count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tracepoint_of_another_kernel_is_read_by_its_own_layout),
		cmocka_unit_test(a_condition_on_an_unknown_cpu_needs_no_extra_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
