#include "lib/base/buffer.h"
#include "lib/base/intern.h"
#include "tests/unit/check.h"

TEST(a_map_agrees_with_an_array)
{
	enum {
		KEYS = 300
	};
	SCOPED(map_release) struct map map = { 0 };
	uint64_t model[KEYS] = { 0 }, seed = 1;

	for (int step = 0; step < 3000; step++) {
		uint64_t key = random_below(&seed, KEYS), value = random_below(&seed, 3);
		size_t present = 0, visited = 0;

		model[key] = value;
		if (value)
			map_put(&map, key << 32, value);
		else
			map_remove(&map, key << 32);
		for (key = 0; key < KEYS; key++) {
			assert_int_equal(map_get(&map, key << 32), model[key]);
			present += model[key] != 0;
		}
		map_for(slot, &map)
			visited++;
		assert_int_equal(map.count, present);
		assert_int_equal(visited, present);
	}
}

TEST(interned_values_keep_their_id_and_address)
{
	static char large[200000];
	SCOPED(interner_release) struct interner in = { 0 };

	assert_int_equal(interner_add(&in, bytes_of("")), 0);
	assert_int_equal(interner_find(&in, bytes_of("a")), 0);
	assert_int_equal(interner_add(&in, bytes_of("a")), 1);
	assert_int_equal(interner_add(&in, (struct bytes){ "a", 2 }), 2);
	assert_int_equal(interner_add(&in, (struct bytes){ large, sizeof(large) }), 3);

	const char *first = interner_get(&in, 1).data;

	for (uint32_t i = 0; i < 40000; i++) {
		uint32_t value = i % 20000, id = interner_add(&in, (struct bytes){ &value, 4 });

		assert_int_equal(id, 4 + value);
		assert_int_equal((uintptr_t)interner_get(&in, id).data % 8, 0);
	}
	assert_ptr_equal(interner_get(&in, interner_find(&in, bytes_of("a"))).data, first);
	assert_string_equal(first, "a");
	assert_int_equal(interner_get(&in, 3).size, sizeof(large));
}

TEST(a_table_gives_equal_items_the_same_nonzero_id)
{
	SCOPED(table_release) struct table table;

	table_init(&table, sizeof(uint64_t));
	for (uint64_t i = 0; i < 2000; i++) {
		uint64_t item = i % 1000;

		assert_int_equal(table_add(&table, &item), item + 1);
		assert_int_equal(*table_get(&table, uint64_t, item + 1), item);
	}
}

TEST(a_vector_grows_with_zeros_and_is_searched_by_its_leading_key)
{
	SCOPED(drop_vec) VEC(uint64_t) keys = { 0 };

	assert_null(vec_floor(&keys, 5));
	*vec_at(&keys, 99) = 7;
	assert_int_equal(keys.count, 100);
	assert_int_equal(keys.items[98], 0);
	keys.count = 0;
	vec_push(&keys, UINT64_MAX);
	vec_push(&keys, 20);
	vec_push(&keys, 10);
	vec_sort(&keys, compare_leading_u64);
	assert_null(vec_floor(&keys, 9));
	assert_ptr_equal(vec_floor(&keys, 10), &keys.items[0]);
	assert_ptr_equal(vec_floor(&keys, 19), &keys.items[0]);
	assert_ptr_equal(vec_floor(&keys, UINT64_MAX), &keys.items[2]);
}

TEST(what_a_buffer_writes_a_cursor_reads)
{
	static const int64_t numbers[] = {
		0, 1, -1, 127, 128, -129, 1L << 35, INT64_MAX, INT64_MIN
	};
	SCOPED(buffer_release) struct buffer b = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		buffer_add_varint(&b, numbers[i]);
		buffer_add_zigzag(&b, numbers[i]);
	}
	buffer_add_blob(&b, bytes_of("blob"));
	buffer_add_uint(&b, 0xfffe, 2);
	buffer_printf(&b, "%1000s%c", "long", 0);

	struct cursor c = cursor_of(buffer_bytes(&b));

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		assert_int_equal(cursor_varint(&c), numbers[i]);
		assert_int_equal(cursor_zigzag(&c), numbers[i]);
	}
	assert_bytes(cursor_blob(&c), "blob");
	assert_int_equal(cursor_int(&c, 2), -2);
	assert_int_equal(strlen(cursor_string(&c)), 1000);
	assert_false(c.overrun || c.left);
}

TEST(an_overrun_sticks_and_reads_as_zero)
{
	struct cursor c = cursor_of(bytes_of("abc"));

	assert_int_equal(cursor_u32(&c), 0);
	assert_int_equal(cursor_u8(&c), 0);
	assert_true(c.overrun);

	c = cursor_of(bytes_of("12345678"));
	assert_null(cursor_take(&c, UINT64_C(1) << 61, 8)); /* the product wraps to 0 */

	c = cursor_of(bytes_of("no end"));
	assert_string_equal(cursor_string(&c), "");
	assert_true(c.overrun);

	c = cursor_of(bytes_of("\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x01"));
	assert_int_equal(cursor_varint(&c), 0);
	assert_true(c.overrun);
}

TEST(an_error_gathers_context_in_front_and_the_remedy_behind)
{
	struct error *err = error_from_errno(ENOENT, "cannot open '%s'", "x");

	err = error_first(error_advise(error_wrap(err, "step %d", 2), "make it"),
			  error_new(ERROR_USAGE, "later"));
	assert_string_equal(err->message,
			    "step 2: cannot open 'x': no such file or directory; make it");
	assert_int_equal(err->errnum, ENOENT);
	error_free(err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(interned_values_keep_their_id_and_address),
		cmocka_unit_test(a_table_gives_equal_items_the_same_nonzero_id),
		cmocka_unit_test(a_vector_grows_with_zeros_and_is_searched_by_its_leading_key),
		cmocka_unit_test(what_a_buffer_writes_a_cursor_reads),
		cmocka_unit_test(an_overrun_sticks_and_reads_as_zero),
		cmocka_unit_test(an_error_gathers_context_in_front_and_the_remedy_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
