/* Random profiles, with extremes in every field, come back from prof.data as they went in. */
#include "lib/file/reader.h"
#include "lib/file/writer.h"
#include "tests/unit/check.h"
#include "tests/unit/synthetic.h"

#include <sys/mman.h>

enum {
	SEEDS = 40,
	EVENTS = 3,
	MAX_SAMPLES = 300,
};

struct maker {
	uint64_t seed;
	struct tables *tables;
	uint8_t noise[600];
};

/* Small values repeat, and the others lie at the limits of every integer width. */
static uint64_t any_number(struct maker *m)
{
	uint64_t edge = UINT64_C(1) << random_below(&m->seed, 64);

	switch (random_below(&m->seed, 4)) {
	case 0:
		return edge - random_below(&m->seed, 2);
	case 1:
		return -edge;
	default:
		return random_below(&m->seed, 4);
	}
}

static struct bytes any_bytes(struct maker *m)
{
	return (struct bytes){ m->noise + random_below(&m->seed, 8),
			       random_below(&m->seed, random_below(&m->seed, 8) ? 4 : 500) };
}

static uint32_t any_string(struct maker *m)
{
	return interner_add(&m->tables->strings, any_bytes(m));
}

static uint32_t any_module(struct maker *m)
{
	struct module module = { any_number(m),
				 any_number(m),
				 any_string(m),
				 any_string(m),
				 random_below(&m->seed, MODULE_KIND_COUNT),
				 false,
				 random_below(&m->seed, OBJECT_NOT_ELF + 1) };

	module.is_interpreter = module.kind == MODULE_FILE && random_below(&m->seed, 2);
	return table_add(&m->tables->modules, &module);
}

static uint32_t any_stack(struct maker *m)
{
	uint32_t stack = random_below(&m->seed, m->tables->stacks.count);

	for (uint64_t left = random_below(&m->seed, 3); left; left--) {
		struct function function = { any_number(m), any_module(m), any_string(m) };
		struct frame frame = { table_add(&m->tables->functions, &function), any_number(m) };

		stack = tables_push_frame(m->tables, stack, table_add(&m->tables->frames, &frame));
	}
	return stack;
}

static uint32_t any_set(struct maker *m)
{
	struct value values[4];
	size_t count = random_below(&m->seed, ARRAY_SIZE(values) + 1);

	for (struct value *v = values; v < values + count; v++) {
		*v = (struct value){ .key = any_string(m),
				     .kind = random_below(&m->seed, VALUE_KIND_COUNT),
				     .cut = random_below(&m->seed, 2) };
		v->bits = v->kind == VALUE_NULL	  ? 0
			  : v->kind == VALUE_TEXT ? any_string(m)
						  : any_number(m);
	}
	return tables_add_set(m->tables, values, count);
}

static struct raw_stack any_raw_stack(struct maker *m)
{
	struct region region = { any_number(m), any_number(m), any_number(m), any_module(m) };

	return (struct raw_stack){ interner_add(&m->tables->layouts,
						(struct bytes){ &region, sizeof(region) }),
				   .state = { .machine = any_number(m),
					      .regs_mask = any_number(m),
					      .regs = any_bytes(m),
					      .stack = any_bytes(m),
					      .stack_full = any_number(m),
					      .chain = any_bytes(m),
					      .extra_memory = any_bytes(m) } };
}

static struct sample any_sample(struct maker *m)
{
	struct thread_name thread = { .pid = any_number(m),
				      .tid = any_number(m),
				      .comm = any_string(m),
				      .cgroup = any_string(m) };

	return (struct sample){
		.time_ns = any_number(m),
		.period = any_number(m),
		.context = { .event = random_below(&m->seed, EVENTS),
			     .thread = table_add(&m->tables->threads, &thread),
			     .cpu = (uint16_t)any_number(m),
			     .stack = any_stack(m),
			     .labels = any_set(m),
			     .stack_end = random_below(&m->seed, STACK_END_COUNT),
			     .labels_state = random_below(&m->seed, LABELS_STATE_COUNT) },
		.arguments = any_set(m),
		.payload = any_bytes(m),
	};
}

/* Spells samples out, so that their numbers in the tables do not matter. */
struct transcript {
	struct sample_sink sink;
	struct profile profile;
	struct buffer text;
};

#define NOTE(t, ...) \
	buffer_add(&(t)->text, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static void note_string(struct transcript *t, uint32_t id)
{
	buffer_add_blob(&t->text, tables_string(&t->profile.tables, id));
}

static void note_module(struct transcript *t, uint32_t id)
{
	const struct module *module = tables_module(&t->profile.tables, id);

	NOTE(t, module->size, module->mtime_ns, module->kind, module->is_interpreter,
	     module->problem);
	note_string(t, module->path);
	note_string(t, module->build_id);
}

static void note_stack(struct transcript *t, uint32_t stack)
{
	const struct tables *tables = &t->profile.tables;

	for (; stack; stack = tables_stack(tables, stack)->caller) {
		uint32_t frame = tables_stack(tables, stack)->frame;
		const struct function *function = tables_frame_function(tables, frame);

		NOTE(t, function->start, tables_frame(tables, frame)->offset);
		note_string(t, function->name);
		note_module(t, function->module);
	}
}

static void note_set(struct transcript *t, uint32_t id)
{
	struct values set = tables_set(&t->profile.tables, id);

	NOTE(t, set.count);
	for (const struct value *v = set.items; v < set.items + set.count; v++) {
		NOTE(t, v->kind, v->cut, v->kind == VALUE_TEXT ? 0 : v->bits);
		note_string(t, v->key);
		note_string(t, v->kind == VALUE_TEXT ? v->bits : 0);
	}
}

static void note_raw_stack(struct transcript *t, const struct raw_stack *raw)
{
	const struct region *region = interner_get(&t->profile.tables.layouts, raw->layout).data;
	const struct user_state *s = &raw->state;
	const struct bytes parts[] = { s->regs, s->stack, s->chain, s->extra_memory };

	NOTE(t, region->start, region->end, region->bias, s->machine, s->regs_mask, s->stack_full);
	note_module(t, region->module);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		buffer_add_blob(&t->text, parts[i]);
}

static struct error *note_sample(struct sample_sink *sink, const struct sample *s)
{
	struct transcript *t = CONTAINER_OF(sink, struct transcript, sink);
	const struct sample_context *c = &s->context;
	const struct thread_name *thread = tables_thread(&t->profile.tables, c->thread);

	NOTE(t, s->time_ns, s->period, c->event, c->cpu, c->stack_end, c->labels_state, thread->pid,
	     thread->tid);
	note_string(t, thread->comm);
	note_string(t, thread->cgroup);
	note_stack(t, c->stack);
	note_set(t, c->labels);
	note_set(t, s->arguments);
	buffer_add_blob(&t->text, s->payload);
	if (s->raw)
		note_raw_stack(t, s->raw);
	return NULL;
}

static void transcript_release(struct transcript *t)
{
	profile_release(&t->profile);
	buffer_release(&t->text);
}

static void write_at_random(struct transcript *t, int fd, uint64_t seed)
{
	struct maker m = { .seed = seed << 32, .tables = &t->profile.tables };
	SCOPED(drop_writer) struct writer *writer = NULL;

	for (size_t i = 0; i < sizeof(m.noise); i++)
		m.noise[i] = random_below(&m.seed, 256);
	for (int i = 0; i < EVENTS; i++)
		synthetic_add_event(&t->profile, "event", "events");
	assert_ok(writer_open(fd, &t->profile, &writer));
	for (uint64_t left = 1 + random_below(&m.seed, MAX_SAMPLES); left; left--) {
		struct sample sample = any_sample(&m);
		struct raw_stack raw = any_raw_stack(&m);
		uint64_t choice = random_below(&m.seed, 60);

		sample.raw = choice % 4 ? NULL : &raw;
		note_sample(&t->sink, &sample);
		assert_ok(writer_sink(writer)->take(writer_sink(writer), &sample));
		if (choice < 4)
			assert_ok((choice ? writer_flush : writer_forget)(writer));
	}
	t->profile.finished = true;
	assert_ok(writer_flush(writer));
}

TEST(any_profile_comes_back_whole_across_flushes_and_forget_chunks)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		SCOPED(drop_fd) int fd = memfd_create("recording", MFD_CLOEXEC);
		SCOPED(transcript_release)
		struct transcript written = { .sink = { note_sample } }, read = written;

		profile_init(&written.profile);
		profile_init(&read.profile);
		write_at_random(&written, fd, seed);
		assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
		assert_ok(recording_read(fd, &read.profile, &read.sink));
		assert_int_equal(read.profile.notes.count, 0);
		assert_int_not_equal(written.text.size, 0);
		if (!bytes_equal(buffer_bytes(&written.text), buffer_bytes(&read.text)))
			check_failed("the profile of seed %d came back changed", (int)seed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_profile_comes_back_whole_across_flushes_and_forget_chunks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
