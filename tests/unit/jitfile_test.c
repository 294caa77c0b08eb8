/* A perf map is ignored if its mtime shows that an earlier process with the same pid left it. */
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/runtime/jit/file.h"
#include "tests/unit/check.h"

#include <fcntl.h>

/* Whether this process's perf map is read, given the map's mtime and the process's start time. */
static bool is_trusted(uint64_t written_ns, uint64_t started_ns)
{
	SCOPED(drop_memory) char *path = xasprintf("/tmp/perf-%d.map", getpid());
	SCOPED(object_store_release) struct object_store objects = { 0 };
	SCOPED(jit_file_release) struct jit_file file;
	struct timespec time = { (time_t)(written_ns / NS_PER_S), (long)(written_ns % NS_PER_S) };

	unlink(path);

	SCOPED(drop_fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

	assert_int_equal(futimens(fd, (struct timespec[]){ time, time }), 0);
	jit_file_init(&file, &objects, getpid(), 0);
	file.started_ns = started_ns;

	bool is_read = jit_file_read(&file, 0);

	unlink(path);
	return is_read;
}

static uint64_t whole_second(void)
{
	return clock_wall_ns() / NS_PER_S * NS_PER_S;
}

TEST(a_map_may_bear_the_time_of_the_tick_before_its_process)
{
	uint64_t started_ns = whole_second() + 900 * NS_PER_MS;

	assert_true(is_trusted(started_ns - 10 * NS_PER_MS, started_ns));
	assert_false(is_trusted(started_ns - 200 * NS_PER_MS, started_ns));
}

TEST(a_map_may_bear_a_time_that_is_rounded_down_to_seconds)
{
	uint64_t second_ns = whole_second(), started_ns = second_ns + 900 * NS_PER_MS;

	assert_true(is_trusted(second_ns, started_ns));
	assert_false(is_trusted(second_ns - NS_PER_S, started_ns));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_may_bear_the_time_of_the_tick_before_its_process),
		cmocka_unit_test(a_map_may_bear_a_time_that_is_rounded_down_to_seconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
