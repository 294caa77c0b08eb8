#include "lib/base/io.h"
#include "lib/event/builder.h"
#include "lib/event/pmu.h"
#include "tests/unit/check.h"

TEST(every_part_of_the_grammar_is_read)
{
	SCOPED(event_specs_release) event_specs specs = { 0 };

	assert_ok(event_specs_parse(
		&specs,
		"cycles/freq=4k,call-graph=dwarf,stack-size=1001,name=c/:u,sched:sched_switch,"
		"func:\"ns::f(int, char)\"(n=arg2:s32, text=-0x10(+8(arg1)):char[9])@/a,b/c"));
	assert_int_equal(specs.count, 3);

	const struct event_spec *cycles = &specs.items[0], *function = &specs.items[2];

	assert_string_equal(cycles->name, "cycles");
	assert_string_equal(cycles->alias, "c");
	assert_true(cycles->user_only && cycles->sampling.call_graph == CALL_GRAPH_DWARF);
	assert_int_equal(cycles->sampling.frequency, 4000);
	assert_int_equal(cycles->sampling.stack_size, 1008);
	assert_string_equal(specs.items[1].name, "sched:sched_switch");
	assert_string_equal(function->name, "func:ns::f(int, char)");
	assert_string_equal(function->file, "/a,b/c");
	assert_int_equal(function->arguments.count, 2);

	const struct argument_spec *n = &function->arguments.items[0], *text = n + 1;

	assert_true(n->number == 2 && !n->depth && n->type.form == FORM_SIGNED &&
		    n->type.size == 4);
	assert_string_equal(text->key, "text");
	assert_true(text->depth == 2 && text->offsets[0] == 8 && text->offsets[1] == -16);
	assert_true(text->type.form == FORM_CHARS && text->type.size == 9);
}

TEST(a_name_that_looks_like_a_modifier_stays_a_name)
{
	SCOPED(event_specs_release) event_specs specs = { 0 };

	assert_ok(event_specs_parse(&specs, "%app:k,%app:k:u,func:pop,func:up,func:up:u,cycles:k"));
	assert_string_equal(specs.items[0].name, "%app:k");
	assert_string_equal(specs.items[1].name, "%app:k");
	assert_string_equal(specs.items[2].name, "func:pop");
	assert_string_equal(specs.items[3].name, "func:up");
	assert_string_equal(specs.items[4].name, "func:up");
	assert_true(!specs.items[0].kernel_only && specs.items[1].user_only);
	assert_true(!specs.items[3].user_only && specs.items[4].user_only &&
		    specs.items[5].kernel_only);
}

TEST(bad_events_are_explained)
{
	static const char *const cases[][2] = {
		{ "", "a name is missing" },
		{ "cycles,", "a name is missing" },
		{ "cycles/freq=9", "never closed" },
		{ "cycles/speed=9/", "use freq=" },
		{ "cycles/freq=0/", "not a frequency" },
		{ "cycles/stack-size=65537/", "not a stack size" },
		{ "{cycles,cs", "add a '}'" },
		{ "{cycles}x", "the modifiers are" },
		{ "{}", "a name is missing" },
		{ "cycles//x", "the modifiers are" },
		{ "func:\"f", "quote is never closed" },
		{ "%a:b(arg1)", "has no name" },
		{ "%a:b(k=arg0)", "not a value" },
		{ "%a:b(k=8(arg1)", "never closed" },
		{ "%a:b(k=arg1,k=arg2)", "rename one" },
		{ "%a:b(k=arg1:char[0])", "unknown type" },
		{ "%a:b(k=arg1:char[2001])", "the most is char[2000]" },
		{ "mem:a/len=four/", "not a length" },
		{ "mem:a/len=0/", "not a length" },
		{ "%a:b@", "a file must follow" },
		{ "%a:b(k=0(0(0(0(0(0(0(0(0(arg1))))))))))", "not a value" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(event_specs_release) event_specs specs = { 0 };

		assert_fails(event_specs_parse(&specs, cases[i][0]), cases[i][1]);
	}
}

static int with_everything(const struct perf_event_attr *attr UNUSED)
{
	return 0;
}

static int without_counters(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE ? ENOENT : 0;
}

static int as_ordinary_user(const struct perf_event_attr *attr)
{
	return attr->exclude_kernel ? 0 : EACCES;
}

static int forbidden(const struct perf_event_attr *attr UNUSED)
{
	return EACCES;
}

/* NULL `text` asks for the default event. */
static struct error *build(struct event_list *list, const char *text, perf_trial *trial)
{
	SCOPED(event_specs_release) event_specs specs = { 0 };

	event_list_release(list);
	if (text)
		TRY(event_specs_parse(&specs, text));
	return event_list_build(list, &(struct event_request){ .specs = &specs, .trial = trial });
}

TEST(a_large_machine_gets_a_lower_default_rate)
{
	static const uint64_t cases[][2] = { { 0, 999 }, { 64, 999 }, { 256, 249 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(event_list_release) struct event_list list = { 0 };

		assert_ok(event_list_build(&list,
					   &(struct event_request){ .specs = &(event_specs){ 0 },
								    .sampled_cpus = cases[i][0],
								    .trial = without_counters }));
		assert_int_equal(
			list.events.items[0].sampling.frequency,
			MIN((long)cases[i][1],
			    io_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 999)));
	}
}

TEST(the_default_is_cycles_where_they_can_be_sampled_and_else_the_clock)
{
	SCOPED(event_list_release) struct event_list list = { 0 };
	bool is_hybrid = pmu_cpu_is_hybrid(PMU_FOLDER);

	assert_ok(build(&list, NULL, with_everything));
	assert_string_equal(list.events.items[0].name, is_hybrid ? "cpu-clock" : "cycles");
	assert_ok(build(&list, NULL, without_counters));

	const struct event *event = &list.events.items[0];
	const struct perf_event_attr *attr = &event->kernel_events.items[0].attr;

	assert_string_equal(event->name, "cpu-clock");
	assert_true(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK);
	assert_true(attr->freq && attr->sample_freq == 999 && !attr->exclude_kernel);
	assert_int_equal(event->sampling.call_graph, CALL_GRAPH_DWARF);
	assert_ok(build(&list, "cycles:pu", without_counters));
	assert_string_equal(list.events.items[0].name, "cpu-clock:u");
	assert_fails(build(&list, "instructions", without_counters), "use -e cpu-clock");
}

TEST(an_ordinary_user_samples_user_code_or_is_told_the_remedy)
{
	SCOPED(event_list_release) struct event_list list = { 0 };

	assert_ok(build(&list, "instructions", as_ordinary_user));
	assert_true(list.events.items[0].kernel_events.items[0].attr.exclude_kernel);
	assert_int_equal(list.events.items[0].kernel_events.items[0].attr.config,
			 PERF_COUNT_HW_INSTRUCTIONS);
	assert_fails(build(&list, "cpu-clock:k", as_ordinary_user), "use sudo");
	assert_fails(build(&list, "context-switches", as_ordinary_user), "use sudo");
	assert_fails(build(&list, NULL, forbidden), "cannot sample: permission denied; ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_part_of_the_grammar_is_read),
		cmocka_unit_test(a_name_that_looks_like_a_modifier_stays_a_name),
		cmocka_unit_test(bad_events_are_explained),
		cmocka_unit_test(a_large_machine_gets_a_lower_default_rate),
		cmocka_unit_test(
			the_default_is_cycles_where_they_can_be_sampled_and_else_the_clock),
		cmocka_unit_test(an_ordinary_user_samples_user_code_or_is_told_the_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
