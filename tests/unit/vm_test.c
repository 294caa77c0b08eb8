/* What the readers of HotSpot and V8 decide without a real virtual machine, and V8's encodings. */
#include "lib/runtime/v8/code.h"
#include "lib/runtime/v8/translation.h"
#include "tests/unit/check.h"

TEST(new_code_retires_all_that_it_overlaps)
{
	struct vm vm = { 0 };
	struct code_index index = { 0 };
	struct vm_code codes[] = { { .range = { 300, 400 } },
				   { .range = { 100, 200 } },
				   { .range = { 200, 300 } },
				   { .range = { 400, 500 } },
				   { .range = { 250, 400 } } };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		code_index_add(&vm, &index, &codes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		assert_int_equal(codes[i].is_dead, i == 0 || i == 2);
	assert_ptr_equal(code_index_find(&index, 199), &codes[1]);
	assert_null(code_index_find(&index, 200));
	assert_ptr_equal(code_index_find(&index, 399), &codes[4]);
	assert_ptr_equal(code_index_find(&index, 400), &codes[3]);
	vec_release(&index.entries);
}

TEST(what_is_first_seen_long_after_a_sample_is_not_trusted_once_objects_die)
{
	uint64_t now_ns = clock_now_ns();
	struct vm vm = { .sample_ns = now_ns - NS_PER_S / 2 };
	const struct sighting late = { now_ns, now_ns },
			      soon = { vm.sample_ns + NS_PER_MS, now_ns };

	assert_true(vm_may_trust(&vm, late));
	assert_int_equal(vm_wanted_delay_ns(&vm, now_ns), UINT64_MAX);
	vm_note_death(&vm, clock_now_ns());
	assert_false(vm_may_trust(&vm, late));
	assert_true(vm_may_trust(&vm, soon));
	assert_in_range(vm_wanted_delay_ns(&vm, now_ns), 1, 16 * NS_PER_MS);
	assert_int_equal(vm_wanted_delay_ns(&vm, now_ns + 60 * NS_PER_S), UINT64_MAX);
}

TEST(a_young_object_is_read_again_for_any_later_sample_and_an_old_one_less_often)
{
	struct vm vm = { .sample_ns = 100 * NS_PER_S };
	uint64_t last_ns = vm.sample_ns - NS_PER_MS;

	assert_true(vm_must_check(&vm, (struct sighting){ last_ns, last_ns }));
	assert_false(vm_must_check(&vm, (struct sighting){ NS_PER_S, last_ns }));
	assert_true(vm_must_check(&vm, (struct sighting){ NS_PER_S, 99 * NS_PER_S }));
	assert_false(vm_must_check(&vm, (struct sighting){ vm.sample_ns + 1, vm.sample_ns + 1 }));
}

/* The start of a table that Node 24 made, for code whose first position is at offset 11. */
TEST(a_position_lasts_until_the_next_entry)
{
	const struct bytes table = { "\x19\x98\x15\x1d\x7c", 5 };

	assert_int_equal(v8_find_position(table, 10).offset, -1);
	assert_int_equal(v8_find_position(table, 11).offset, 677);
	assert_int_equal(v8_find_position(table, 24).offset, 677);
	assert_int_equal(v8_find_position(table, 25).offset, 708);
	assert_int_equal(v8_find_position(table, 25).inlining, -1);
}

TEST(a_translation_takes_the_frames_that_it_repeats_from_an_earlier_one)
{
	const uint8_t all[] = { 14, 0, 4, 4,  1,  18, 0, 2,  2, 38, 2,	1, 3,
				6,  4, 0, 14, 16, 4,  4, 47, 1, 8,  10, 4, 0 };
	SCOPED(drop_vec) translated_frames frames = { 0 };

	assert_true(v8_decode_translation((struct bytes){ all, sizeof(all) }, 0, &frames));
	assert_true(v8_decode_translation((struct bytes){ all, sizeof(all) }, 16, &frames));
	assert_int_equal(frames.count, 4);
	assert_memory_equal(
		frames.items,
		((struct translated_frame[]){ { 9, 0 }, { -1, 3 }, { 9, 0 }, { 4, 5 } }),
		4 * sizeof(*frames.items));
	assert_false(v8_decode_translation((struct bytes){ all, sizeof(all) - 1 }, 16, &frames));
}

enum {
	CODE_TYPE = 7,
	HEADER_AT = 100,
	SOME_CLOSURE = 0x1001,
};

/* A page of V8's code space in this process. It is empty until add_code(). */
struct code_page {
	_Alignas(4096) uint64_t words[512];
	uint64_t map, code[16];
	struct vm vm;
	struct v8 v8;
};

static void code_page_init(struct code_page *p)
{
	static const struct v8_layout layout = { .code_type = CODE_TYPE,
						 .code_stream = 8,
						 .code_start = 16,
						 .code_size = 24,
						 .code_flags = 32,
						 .code_data = 40,
						 .code_positions = 48 };

	*p = (struct code_page){
		.map = CODE_TYPE,
		.code = { (uintptr_t)&p->map + 1, (uintptr_t)&p->words[HEADER_AT] + 1,
			  (uintptr_t)&p->words[HEADER_AT + 2], 64, TIER_OTHER },
		.vm = { .pid = getpid(), .sample_ns = clock_now_ns() },
		.v8 = { .vm = &p->vm, .layout = &layout },
	};
}

static void code_page_release(struct code_page *p)
{
	map_release(&p->v8.types);
	map_release(&p->v8.sites);
	map_release(&p->v8.failed_searches);
	vec_release(&p->v8.codes.entries);
	vm_free_all(&p->vm);
}

static void add_code(struct code_page *p)
{
	p->words[HEADER_AT] = (uintptr_t)&p->map + 1;
	p->words[HEADER_AT + 1] = (uintptr_t)p->code + 1;
}

static bool finds_code(struct code_page *p, size_t word, uint64_t closure)
{
	const struct mapping mapping = { .start = (uintptr_t)p->words };

	return v8_site(&p->v8, &mapping, (uintptr_t)&p->words[word], false, closure);
}

TEST(a_stale_pointer_to_free_space_does_not_hide_the_code_after_it)
{
	SCOPED(code_page_release) struct code_page p;

	code_page_init(&p);
	add_code(&p);
	assert_false(finds_code(&p, 25, 0));
	assert_true(finds_code(&p, HEADER_AT + 6, 0));
}

TEST(new_code_is_found_at_once_in_a_page_that_the_collector_had_emptied)
{
	SCOPED(code_page_release) struct code_page p;

	code_page_init(&p);
	for (int i = 0; i < 5000; i++, p.vm.sample_ns += NS_PER_MS)
		assert_false(finds_code(&p, 400, 0));
	assert_false(finds_code(&p, 400, SOME_CLOSURE));
	add_code(&p);
	p.vm.sample_ns += NS_PER_MS;
	/* Frames without a closure have looked like WebAssembly for long, so their search waits. */
	assert_false(finds_code(&p, HEADER_AT + 6, 0));
	assert_true(finds_code(&p, HEADER_AT + 6, SOME_CLOSURE));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(new_code_retires_all_that_it_overlaps),
		cmocka_unit_test(
			what_is_first_seen_long_after_a_sample_is_not_trusted_once_objects_die),
		cmocka_unit_test(
			a_young_object_is_read_again_for_any_later_sample_and_an_old_one_less_often),
		cmocka_unit_test(a_stale_pointer_to_free_space_does_not_hide_the_code_after_it),
		cmocka_unit_test(
			new_code_is_found_at_once_in_a_page_that_the_collector_had_emptied),
		cmocka_unit_test(a_position_lasts_until_the_next_entry),
		cmocka_unit_test(
			a_translation_takes_the_frames_that_it_repeats_from_an_earlier_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
