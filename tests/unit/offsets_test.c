#include "lib/bpf/btf.h"
#include "tests/unit/check.h"

static uint32_t offset_of(const struct btf *types, const char *field)
{
	uint32_t offset;

	return kernel_types_find(types, &(struct kernel_field){ field, &offset }, 1) ? offset
										     : UINT32_MAX;
}

TEST(a_field_is_found_through_named_and_nameless_members)
{
	SCOPED(drop_btf) struct btf *types = btf__new_empty();
	int word = btf__add_int(types, "long", 8, 0), inner = btf__add_struct(types, NULL, 16);

	btf__add_field(types, "first", word, 0, 0);
	btf__add_field(types, "second", word, 64, 0);
	btf__add_struct(types, "task", 48);
	btf__add_field(types, "mm_count", word, 0, 0);
	btf__add_field(types, "mm", word, 64, 0);
	btf__add_field(types, NULL, inner, 128, 0);
	btf__add_field(types, "thread", inner, 256, 0);

	assert_int_equal(offset_of(types, "task.mm"), 8);
	assert_int_equal(offset_of(types, "task.second"), 24);
	assert_int_equal(offset_of(types, "task.thread.second"), 40);
	assert_int_equal(offset_of(types, "task.m"), UINT32_MAX);
	assert_int_equal(offset_of(types, "task.mm.first"), UINT32_MAX);
	assert_int_equal(offset_of(types, "other.mm"), UINT32_MAX);
}

TEST(a_file_that_is_missing_or_not_btf_has_no_fields)
{
	assert_null(kernel_types_open("/no/such"));
	assert_null(kernel_types_open("/proc/self/exe"));
	assert_int_equal(offset_of(NULL, "task.mm"), UINT32_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_field_is_found_through_named_and_nameless_members),
		cmocka_unit_test(a_file_that_is_missing_or_not_btf_has_no_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
