/* Feeds the resolver made-up records about this test's own process, and checks the samples. */
#include "lib/analysis/analyses.h"
#include "lib/process/procfs.h"
#include "lib/resolve/resolver.h"
#include "tests/unit/check.h"
#include "tests/unit/synthetic.h"

enum {
	CLOCK,
	TRACEPOINT,
	OFF_CPU,
	EVENTS,
	CHILD = 1 << 30, /* above any real process id */
};

struct fixture {
	struct sample_sink sink;
	VEC(struct sample) samples;
	struct profile profile;
	struct object_store objects;
	struct kernel_event kernel_event;
	struct event events[EVENTS];
	struct event_list list;
	struct field given_label;
	struct resolver *resolver;
	uint32_t pid;
};

static struct error *keep_sample(struct sample_sink *sink, const struct sample *sample)
{
	vec_push(&CONTAINER_OF(sink, struct fixture, sink)->samples, *sample);
	return NULL;
}

static int set_up(void **state)
{
	static const enum event_kind kinds[] = { EVENT_COUNTER, EVENT_TRACEPOINT, EVENT_OFF_CPU };
	struct fixture *f = *state = xcalloc(1, sizeof(*f));

	f->sink.take = keep_sample;
	f->pid = getpid();
	f->kernel_event.attr.sample_period = 1;
	f->given_label =
		(struct field){ .key = bytes_of("build"), .kind = VALUE_SIGNED, .bits = 7 };
	f->list = (struct event_list){ .events = { f->events, EVENTS, EVENTS }, .sampled = EVENTS };
	profile_init(&f->profile);
	for (int i = 0; i < EVENTS; i++) {
		f->events[i] = (struct event){ .name = "made-up",
					       .kind = kinds[i],
					       .sampling.call_graph = CALL_GRAPH_DWARF,
					       .kernel_events = { &f->kernel_event, 1, 1 } };
		synthetic_add_event(&f->profile, "made-up", "ns");
	}
	f->resolver = resolver_new(&(struct resolver_options){
		.profile = &f->profile,
		.objects = &f->objects,
		.sink = &f->sink,
		.events = &f->list,
		.given_labels = { &f->given_label, 1, 1 },
	});
	analyses_add(&(struct analysis_context){
		.resolver = f->resolver, .events = &f->list, .profile = &f->profile });
	assert_ok(procfs_describe_mappings(f->pid, resolver_input(f->resolver)));
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	resolver_free(f->resolver);
	object_store_release(&f->objects);
	profile_release(&f->profile);
	vec_release(&f->samples);
	free(f);
	return 0;
}

static void feed(struct fixture *f, struct record record)
{
	static const struct record_layout sideband = { .role = ROLE_SIDEBAND };
	struct record_sink *input = resolver_input(f->resolver);

	record.pid = record.pid ?: f->pid;
	record.tid = record.tid ?: record.pid;
	record.layout = record.layout ?: &sideband;
	assert_ok(input->take(input, &record));
}

static const struct record_layout *layout_of(uint32_t event, enum record_role role, bool has_chain)
{
	static struct record_layout layouts[EVENTS][ROLE_STACK + 1];

	layouts[event][role] = (struct record_layout){
		.sample_type = PERF_SAMPLE_CPU | (has_chain ? PERF_SAMPLE_CALLCHAIN : 0),
		.role = role,
		.event = event,
	};
	return &layouts[event][role];
}

/* A sample in tear_down(), as if set_up() had called it. */
static void feed_sample(struct fixture *f, struct record record)
{
	const uint64_t chain[] = { PERF_CONTEXT_USER, (uintptr_t)tear_down, (uintptr_t)set_up + 1 };

	record.kind = RECORD_SAMPLE;
	record.layout = record.layout ?: layout_of(CLOCK, ROLE_SAMPLE, true);
	record.sample = (struct record_sample){ .ip = chain[1], .period = 1000 };
	if (record.layout->sample_type & PERF_SAMPLE_CALLCHAIN)
		record.sample.chain = (struct bytes){ chain, sizeof(chain) };
	feed(f, record);
}

static void feed_switch(struct fixture *f, uint64_t time_ns, bool is_out)
{
	feed(f, (struct record){ .kind = RECORD_SWITCH,
				 .time_ns = time_ns,
				 .layout = &(struct record_layout){ .event = OFF_CPU },
				 .context_switch.is_out = is_out });
}

/* `expected` has the functions from the leaf on, each followed by a semicolon. */
static void assert_stack(const struct fixture *f, size_t sample, const char *expected)
{
	const struct tables *tables = &f->profile.tables;
	SCOPED(buffer_release) struct buffer text = { 0 };

	assert_true(sample < f->samples.count);
	for (uint32_t id = f->samples.items[sample].context.stack; id;) {
		const struct stack_node *node = tables_stack(tables, id);

		buffer_printf(
			&text, "%s;",
			tables_text(tables, tables_frame_function(tables, node->frame)->name));
		id = node->caller;
	}
	assert_string_equal(buffer_text(&text), expected);
}

static void assert_label(struct fixture *f, size_t sample, const char *key, const char *expected)
{
	struct tables *tables = &f->profile.tables;
	SCOPED(buffer_release) struct buffer text = { 0 };
	const struct value *label =
		values_find(tables_set(tables, f->samples.items[sample].context.labels),
			    tables_add_text(tables, key));

	assert_non_null(label);
	value_format(&text, tables, label);
	assert_string_equal(buffer_text(&text), expected);
}

static void a_sample_gets_its_thread_its_stack_and_the_given_labels(void **state)
{
	struct fixture *f = *state;
	const struct tables *tables = &f->profile.tables;

	feed(f, (struct record){ .kind = RECORD_COMM, .comm.name = bytes_of("worker") });
	feed_sample(f, (struct record){ .time_ns = 50, .cpu = 3 });
	assert_stack(f, 0, "tear_down;set_up;");
	assert_label(f, 0, "build", "7");

	const struct sample *sample = f->samples.items;
	assert_string_equal(
		tables_text(tables, tables_thread(tables, sample->context.thread)->comm), "worker");
	assert_int_equal(sample->time_ns, 50);
	assert_int_equal(sample->period, 1000);
	assert_int_equal(sample->context.cpu, 3);
	assert_int_equal(sample->context.stack_end, STACK_FRAME_POINTER);
}

static void a_child_has_its_parents_code_until_it_calls_exec(void **state)
{
	struct fixture *f = *state;

	feed(f, (struct record){
			.kind = RECORD_FORK, .pid = CHILD, .task = { f->pid, f->pid, false } });
	feed_sample(f, (struct record){ .pid = CHILD });
	feed(f, (struct record){
			.kind = RECORD_COMM, .pid = CHILD, .comm = { bytes_of("other"), true } });
	feed_sample(f, (struct record){ .pid = CHILD });
	feed_sample(f, (struct record){ 0 });
	assert_stack(f, 0, "tear_down;set_up;");
	assert_stack(f, 1, ";");
	assert_stack(f, 2, "tear_down;set_up;");
}

static void a_hit_takes_only_its_own_threads_stack_record(void **state)
{
	struct fixture *f = *state;
	struct record stack = { .layout = layout_of(TRACEPOINT, ROLE_STACK, true) };
	struct record hit = { .layout = layout_of(TRACEPOINT, ROLE_SAMPLE, false) };

	feed_sample(f, stack);
	feed_sample(f, hit);
	stack.tid = CHILD;
	feed_sample(f, stack);
	feed_sample(f, hit);
	assert_int_equal(f->samples.count, 2);
	assert_stack(f, 0, "tear_down;set_up;");
	assert_stack(f, 1, "tear_down;");
	assert_int_equal(f->samples.items[1].context.stack_end, STACK_DROPPED);
}

static void time_off_the_cpu_has_the_stack_at_which_the_thread_left(void **state)
{
	struct fixture *f = *state;

	feed_sample(f, (struct record){ .time_ns = 99,
					.layout = layout_of(OFF_CPU, ROLE_SAMPLE, true) });
	feed_switch(f, 100, true);
	assert_int_equal(f->samples.count, 0);
	feed_switch(f, 700, false);
	feed_switch(f, 1000000, true);
	assert_ok(resolver_advance(f->resolver, 1000250, true));
	assert_stack(f, 0, "tear_down;set_up;");
	assert_label(f, 0, "off-cpu", "blocked");
	assert_int_equal(f->samples.items[0].period, 600);
	assert_stack(f, 1, "[blocked];");
	assert_int_equal(f->samples.items[1].period, 250);
	assert_int_equal(f->samples.items[1].context.event, OFF_CPU);
}

#define WITH_RESOLVER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RESOLVER(a_sample_gets_its_thread_its_stack_and_the_given_labels),
		WITH_RESOLVER(a_child_has_its_parents_code_until_it_calls_exec),
		WITH_RESOLVER(a_hit_takes_only_its_own_threads_stack_record),
		WITH_RESOLVER(time_off_the_cpu_has_the_stack_at_which_the_thread_left),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
