/* Valid and malformed kallsyms files: perf's cache may hold anything under that name. */
#include "lib/symbol/kallsyms.h"

#include "lib/base/io.h"
#include "tests/unit/check.h"

#include <sys/mman.h>

DEFINE_DROP(kallsyms, struct kallsyms, kallsyms_free)

static struct kallsyms *open_descriptor(int fd)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", fd);

	return kallsyms_open(path);
}

static struct kallsyms *list_of(const char *text)
{
	SCOPED(drop_fd) int fd = memfd_create("kallsyms", MFD_CLOEXEC);

	assert_true(io_write(fd, bytes_of(text)));
	return open_descriptor(fd);
}

static const char *name_at(struct kallsyms *list, uint64_t runtime_addr)
{
	struct kernel_function function;

	return kallsyms_find(list, runtime_addr, &function) ? function.name : "";
}

TEST(a_function_ends_at_the_next_symbol_and_modules_lie_anywhere)
{
	SCOPED(drop_kallsyms)
	struct kallsyms *list = list_of("1000 T _text\n1000 T first\n1100 t second\n1200 T _etext\n"
					"9000 t above\t[a]\n500 t below\t[b]\n");

	assert_string_equal(name_at(list, 0x10ff), "first");
	assert_string_equal(name_at(list, 0x501), "below");
	assert_string_equal(name_at(list, 0x1100), "second");
	assert_string_equal(name_at(list, 0x1200), "");
	assert_string_equal(name_at(list, 0x9001), "above");
}

TEST(a_list_without_functions_or_addresses_names_nothing)
{
	static const char *const texts[] = { "", "junk", "0 T hidden\n",
					     "1000 A _text\n1000 T _etext\n" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		SCOPED(drop_kallsyms) struct kallsyms *list = list_of(texts[i]);

		assert_string_equal(name_at(list, 0x1000), "");
	}
}

TEST(a_pipe_is_not_read_as_a_list)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);

	SCOPED(drop_fd) int reader = ends[0], writer = ends[1];
	SCOPED(drop_kallsyms) struct kallsyms *list = open_descriptor(reader);

	assert_true(io_write(writer, bytes_of("1000 T _text\n")));
	assert_int_equal(kallsyms_base(list), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_ends_at_the_next_symbol_and_modules_lie_anywhere),
		cmocka_unit_test(a_list_without_functions_or_addresses_names_nothing),
		cmocka_unit_test(a_pipe_is_not_read_as_a_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
