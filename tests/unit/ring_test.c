#include "lib/capture/ring.h"
#include "lib/capture/target.h"
#include "tests/unit/check.h"

enum {
	STACK_RECORD = 65535,
	KERNEL_ALLOWANCE_PER_CPU = 516 << 10,
};

static struct ring_demand default_demand(size_t cpus, uint64_t memlock_limit)
{
	return (struct ring_demand){ .cpus = cpus,
				     .bytes_per_second[RING_SAMPLES] = 999 * (uint64_t)STACK_RECORD,
				     .largest_record = STACK_RECORD,
				     .memlock_limit = memlock_limit };
}

static void check_fit(size_t cpus, uint64_t memlock_limit)
{
	struct ring_demand demand = default_demand(cpus, memlock_limit);
	struct ring_sizes sizes = ring_sizes_for(&demand);
	uint64_t locked = 0;

	for (int kind = 0; kind < RING_CLASSES; kind++) {
		assert_int_equal(__builtin_popcountll(sizes.of[kind]), 1);
		locked += cpus * (sizes.of[kind] + getpagesize());
	}
	assert_in_range(locked, 1, MIN(memlock_limit, UINT64_C(512) << 20));
	assert_true(sizes.of[RING_SAMPLES] > 2 * (size_t)STACK_RECORD);
}

TEST(rings_fit_any_locked_memory_limit_on_up_to_256_cpus)
{
	for (size_t cpus = 1; cpus <= 256; cpus++) {
		check_fit(cpus, cpus * KERNEL_ALLOWANCE_PER_CPU);
		check_fit(cpus, cpus * KERNEL_ALLOWANCE_PER_CPU + (64 << 10));
		check_fit(cpus, cpus * KERNEL_ALLOWANCE_PER_CPU + (8 << 20));
		check_fit(cpus, UINT64_MAX);
	}
}

TEST(without_a_limit_a_ring_holds_an_eighth_of_a_second)
{
	struct ring_demand demand = default_demand(8, UINT64_MAX);

	assert_int_equal(ring_sizes_for(&demand).of[RING_SAMPLES], 8 << 20);
	demand = default_demand(2, UINT64_MAX);
	demand.bytes_per_second[RING_SAMPLES] *= 10;
	assert_int_equal(ring_sizes_for(&demand).of[RING_SAMPLES], 128 << 20);
	demand = default_demand(256, UINT64_MAX);
	assert_int_equal(ring_sizes_for(&demand).of[RING_SAMPLES], 1 << 20);
}

TEST(shrinking_ends_with_room_for_the_largest_record)
{
	struct ring_sizes sizes = { { 32 << 20, 32 << 20 } };

	while (ring_sizes_shrink(&sizes, STACK_RECORD))
		continue;
	assert_int_equal(sizes.of[RING_SAMPLES], 128 << 10);
}

TEST(a_record_that_wraps_around_the_end_is_put_together)
{
	const uint64_t header = PERF_RECORD_SAMPLE | UINT64_C(24) << 48;
	const uint64_t data[] = { 2, 0, 0, 0, 0, 0, header, 1 }, expected[] = { header, 1, 2 };
	struct perf_event_mmap_page control = { .data_head = 72 };
	struct ring ring = {
		.control = &control, .data = (const void *)data, .size = sizeof(data), .tail = 48
	};
	static uint8_t scratch[64 << 10];

	ring_begin(&ring);
	assert_true(bytes_equal(ring_next(&ring, scratch),
				(struct bytes){ expected, sizeof(expected) }));
	assert_int_equal(control.data_tail, 48); /* the kernel may not yet write over it */
	assert_int_equal(ring_next(&ring, scratch).size, 0);
	assert_int_equal(control.data_tail, 72);
}

static bool hides_loss_after(struct ring *ring, uint64_t written)
{
	ring->control->data_head += written;
	ring_begin(ring);
	ring->tail = ring->head;
	return ring->may_hide_loss;
}

TEST(a_ring_that_was_full_may_hide_a_loss_until_it_has_room_and_a_new_record)
{
	struct perf_event_mmap_page control = { 0 };
	struct ring ring = { .control = &control, .size = 1 << 20 };

	assert_false(hides_loss_after(&ring, 256 << 10));
	assert_false(hides_loss_after(&ring, 256 << 10));
	assert_true(hides_loss_after(&ring, 1000 << 10));
	assert_true(hides_loss_after(&ring, 0));
	assert_true(hides_loss_after(&ring, 0));
	assert_false(hides_loss_after(&ring, STACK_RECORD));
}

TEST(exactly_the_online_cpus_are_chosen)
{
	SCOPED(target_release) struct target target = { 0 };
	SCOPED(drop_vec) id_vec cpus = { 0 };
	size_t online;

	assert_ok(target_choose_cpus(&target, "0-2,5\n", &cpus, &online));
	assert_int_equal(cpus.count, 4);
	assert_memory_equal(cpus.items, ((uint32_t[]){ 0, 1, 2, 5 }), 4 * sizeof(uint32_t));
	vec_push(&target.cpus, 3);
	assert_fails(target_choose_cpus(&target, "0-2,5\n", &cpus, &online),
		     "CPU 3 is not online; choose from 0-2,5");
}

TEST(a_ring_that_fills_while_its_reader_is_stalled_in_a_pass_was_full)
{
	struct perf_event_mmap_page control = { .data_head = 200 << 10 };
	struct ring ring = { .control = &control, .size = 512 << 10 };

	ring_begin(&ring);
	assert_false(ring_was_full(&ring));
	control.data_head = ring.size - 8;
	assert_true(ring_was_full(&ring));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rings_fit_any_locked_memory_limit_on_up_to_256_cpus),
		cmocka_unit_test(without_a_limit_a_ring_holds_an_eighth_of_a_second),
		cmocka_unit_test(shrinking_ends_with_room_for_the_largest_record),
		cmocka_unit_test(a_record_that_wraps_around_the_end_is_put_together),
		cmocka_unit_test(
			a_ring_that_was_full_may_hide_a_loss_until_it_has_room_and_a_new_record),
		cmocka_unit_test(a_ring_that_fills_while_its_reader_is_stalled_in_a_pass_was_full),
		cmocka_unit_test(exactly_the_online_cpus_are_chosen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
