/* The frame walkers on hostile memory, and what the recorder makes of their messages. */
#include "lib/runtime/interpreter/codes.h"
#include "lib/runtime/interpreter/variables.h"
#include "lib/runtime/php/layout.h"
#include "lib/runtime/php/php.h"
#include "lib/runtime/python/layout.h"
#include "lib/runtime/python/python.h"
#include "lib/runtime/ruby/layout.h"
#include "lib/runtime/ruby/ruby.h"
#include "tests/fuzz/fuzz.h"

static const struct {
	uint16_t version;
	struct python_layout fixed, described;
} pythons[] = {
#include "lib/runtime/python/layouts.inc"
};

static const struct ruby_layout rubies[] = {
#include "lib/runtime/ruby/layouts.inc"
};

static const struct php_layout phps[] = {
#include "lib/runtime/php/layouts.inc"
};

static uint64_t heap[512];

/* Two bytes of input make each word: a number, or a pointer to another word. */
static void fill_heap(struct cursor c)
{
	for (size_t i = 0; i < ARRAY_SIZE(heap); i++) {
		uint16_t choice = cursor_u16(&c);

		heap[i] = choice & 0x8000 ? (uint64_t)&heap[choice % ARRAY_SIZE(heap)] : choice;
	}
}

static void decode(const struct interpreter *language, struct bytes descriptions,
		   const struct interpreter_config *config)
{
	SCOPED(codes_release) struct codes codes = { .language = language };
	SCOPED(tables_release) struct tables tables;

	tables_init(&tables);
	codes_add(&codes, descriptions, getpid(), config);
	map_for(slot, &codes.current) {
		struct code *code = codes_find(&codes, slot->key);

		for (size_t i = 1; code && i < code->lines.count; i++)
			REQUIRE(code->lines.items[i - 1].position <= code->lines.items[i].position);
		if (code)
			REQUIRE(codes_frame(&codes, &tables, code, (uint32_t)slot->key));
	}
}

static void read_labels(struct bytes message)
{
	struct variable_label variable = { .key = "key", .function = "f" };
	variable_labels variables = { &variable, 1, 1 };
	SCOPED(variable_reader_release) struct variable_reader reader = { .variables = &variables };
	SCOPED(drop_vec) field_list labels = { 0 };

	variables_read(&reader, message, true, &labels);
	fuzz_touch_fields(&labels);
}

static void walk(const struct interpreter *language, struct interpreter_build *build,
		 struct bytes input)
{
	SCOPED(buffer_release) struct buffer descriptions = { 0 };
	SCOPED(map_release) struct map hints = { 0 };

	build->config.state.address = (uint64_t)heap;
	build->config.state_size = sizeof(uint64_t);
	build->config.variable_count = 1;

	SCOPED(drop_memory) struct frame_walk *w = process_walk_new(&build->config, getpid(), 0);

	w->thread_pointer = 1;
	language->walker->walk(w, &hints, &descriptions);
	REQUIRE(w->head.count <= MAX_MANAGED_FRAMES);
	language->walker->describe(w, (uint64_t)heap, heap[0], &descriptions);
	decode(language, buffer_bytes(&descriptions), NULL);
	decode(language, input, &build->config);
}

void fuzz(struct bytes input)
{
	struct cursor c = cursor_of(input);
	uint8_t version = cursor_u8(&c);
	struct python_layout python =
		pythons[version % 4].fixed; /* the later ones describe themselves */
	struct interpreter_build build = { 0 };

	fill_heap(c);
	python.version = pythons[version % 4].version;
	python.frame_bytes = python.code_bytes = 192;
	INTERPRETER_SET_LAYOUT(&build, python);
	walk(&python_interpreter, &build, input);
	INTERPRETER_SET_LAYOUT(&build, rubies[version % ARRAY_SIZE(rubies)]);
	walk(&ruby_interpreter, &build, input);
	INTERPRETER_SET_LAYOUT(&build, phps[version % ARRAY_SIZE(phps)]);
	walk(&php_interpreter, &build, input);
	read_labels(input);
}
