#include "lib/base/units.h"
#include "lib/query/history.h"
#include "lib/query/prune.h"
#include "tests/unit/check.h"

static uint32_t push(struct tables *t, uint32_t caller, const char *name, uint32_t offset)
{
	struct module module = { .path = tables_add_text(t, "/bin/app") };
	struct function function = { .module = table_add(&t->modules, &module),
				     .name = tables_add_text(t, name) };
	struct frame frame = { table_add(&t->functions, &function), offset };

	return tables_push_frame(t, caller, table_add(&t->frames, &frame));
}

/* Each `owner` has a process, a label value and a call site of its own. */
static struct sample_context context_of(struct tables *t, uint32_t owner)
{
	struct thread_name thread = { .pid = owner,
				      .tid = owner,
				      .comm = tables_add_text(t, "app") };
	struct value label = { .key = tables_add_text(t, "id"),
			       .kind = VALUE_SIGNED,
			       .bits = owner };

	return (struct sample_context){ .thread = table_add(&t->threads, &thread),
					.stack = push(t, push(t, 0, "main", owner), "work", 0),
					.labels = tables_add_set(t, &label, 1) };
}

static void add(struct history *h, uint32_t owner)
{
	assert_ok(h->sink.take(
		&h->sink,
		&(struct sample){ .period = 3, .context = context_of(h->tables, owner) }));
}

static const char *name_at(const struct tables *t, uint32_t stack)
{
	return tables_text(t, tables_frame_function(t, tables_stack(t, stack)->frame)->name);
}

/* "PID COMMAND LABEL LEAF<CALLER PERIOD;" for each bucket. */
static void assert_buckets(const struct aggregate *aggregate, const struct tables *t,
			   const char *expected)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	for (uint32_t bucket = 1; bucket < aggregate->contexts.count; bucket++) {
		const struct sample_context *c = aggregate_context(aggregate, bucket);
		const struct thread_name *thread = tables_thread(t, c->thread);

		buffer_printf(&text, "%d %s ", thread->pid == OTHER_ID ? -1 : (int)thread->pid,
			      tables_text(t, thread->comm));
		value_format(&text, t, tables_set(t, c->labels).items);
		buffer_printf(&text, " %s<%s %d;", name_at(t, c->stack),
			      name_at(t, tables_stack(t, c->stack)->caller),
			      (int)aggregate->weights.items[bucket].period);
	}
	assert_string_equal(buffer_text(&text), expected);
}

static uint64_t period_of(const struct history_interval *interval)
{
	SCOPED(slice_release) struct slice slice;

	slice_init(&slice, &interval->aggregate, 0, NULL, NULL);
	return slice.weight.period;
}

TEST(pruning_keeps_costly_and_active_entries_and_the_total_cost)
{
	struct prune_limits limits = { .threads = 1,
				       .names = 2,
				       .label_values = 1,
				       .stacks_of_folded_threads = 1,
				       .leaves_of_folded_threads = 100,
				       .stacks = 100,
				       .contexts = 100 };
	SCOPED(tables_release) struct tables t;
	SCOPED(aggregate_release) struct aggregate all, active;

	tables_init(&t);
	aggregate_init(&all, true);
	aggregate_init(&active, true);
	for (uint32_t owner = 1; owner <= 5; owner++) {
		struct sample_context context = context_of(&t, owner);

		aggregate_add(&all, &context, (struct weight){ owner, 10 * owner });
		if (owner == 1)
			aggregate_add(&active, &context, (struct weight){ 1, 10 });
	}
	aggregate_prune(&all, &active, &t, &limits);
	assert_buckets(
		&all, &t,
		"1 app 1 work<main 10;-1 app (other) work<(other) 50;-1 app (other) work<main 40;5 app 5 work<main 50;");
	limits.contexts = 1;
	aggregate_prune(&all, &active, &t, &limits);
	assert_buckets(&all, &t, "-1 (other) (other) (other)< 60;-1 app (other) work<(other) 90;");
}

TEST(memory_is_flat_and_sums_are_exact_as_owners_come_and_go)
{
	enum {
		SECONDS = 200,
		EACH_SECOND = 1000
	};
	SCOPED(tables_release) struct tables t;
	SCOPED(history_release) struct history h;
	size_t most[2] = { 0 };

	tables_init(&t);
	history_init(&h, &t, 5 * NS_PER_S, 0);
	add(&h, 1);
	history_advance(&h, 0);
	history_freeze(&h, true);
	for (uint32_t second = 0; second < SECONDS; second++) {
		for (uint32_t i = 0; i < EACH_SECOND; i++)
			add(&h, 2 + second * EACH_SECOND + i);
		history_advance(&h, (second + 1) * NS_PER_S);
		history_compact(&h);
		most[second >= SECONDS / 4] = MAX(most[second >= SECONDS / 4], tables_memory(&t));
	}
	assert_in_range(most[1], 1, most[0] * 11 / 10);
	assert_buckets(&history_shown(&h, true)->aggregate, &t, "1 app 1 work<main 3;");
	history_freeze(&h, false);
	assert_int_equal(period_of(history_shown(&h, true)), 3 * (1 + SECONDS * EACH_SECOND));
	assert_int_equal(period_of(history_shown(&h, false)), 3 * 5 * EACH_SECOND);
	assert_int_equal(h.recent.end_ns - h.recent.start_ns, 5 * NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pruning_keeps_costly_and_active_entries_and_the_total_cost),
		cmocka_unit_test(memory_is_flat_and_sums_are_exact_as_owners_come_and_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
