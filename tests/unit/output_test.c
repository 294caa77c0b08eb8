#include "lib/base/io.h"
#include "lib/base/output.h"
#include "tests/unit/check.h"

#include <fcntl.h>

static int enter_empty_folder(void **state)
{
	*state = xasprintf("%s/prof-output-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return !mkdtemp(*state) || chdir(*state);
}

/* Fails if a test has left anything behind. */
static int remove_folder(void **state)
{
	SCOPED(drop_memory) char *folder = *state;

	return rmdir(folder);
}

static void write_output(const char *path, const char *text, bool publish)
{
	SCOPED(output_release) struct output out = { 0 };

	assert_ok(output_open(&out, path, 0600));
	assert_true(io_write(out.fd, bytes_of(text)));
	if (publish)
		assert_ok(output_publish(&out, true));
}

static void check_and_remove(const char *path, const char *text)
{
	SCOPED(buffer_release) struct buffer contents = { 0 };

	assert_true(io_read_file(path, &contents));
	assert_string_equal(buffer_text(&contents), text);
	unlink(path);
}

TEST(only_a_published_file_displaces_the_old_one)
{
	write_output("file", "first", true);
	write_output("file", "second", true);
	write_output("file", "abandoned", false);
	check_and_remove("file", "second");
	check_and_remove("file.old", "first");
}

TEST(a_link_is_replaced_and_not_followed)
{
	write_output("other", "precious", true);
	assert_int_equal(symlink("other", "link"), 0);
	write_output("link", "new", true);
	check_and_remove("link", "new");
	check_and_remove("other", "precious");
	unlink("link.old");
}

TEST(a_named_descriptor_is_written_at_its_position)
{
	SCOPED(drop_fd) int fd = open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	SCOPED(drop_memory) char *path = xasprintf("/dev/fd/%d", fd);

	assert_true(io_write(fd, bytes_of("before, ")));
	write_output(path, "after", true);
	check_and_remove("log", "before, after");
	assert_int_equal(output_named_descriptor("-"), STDOUT_FILENO);
	assert_int_equal(output_named_descriptor("/dev/stderr"), STDERR_FILENO);
	assert_int_equal(output_named_descriptor("dev/fd/1"), -1);
}

TEST(a_fifo_is_not_opened_as_a_regular_file)
{
	struct stat st;

	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(io_open_regular("fifo", &st), -1);
	assert_int_equal(errno, EINVAL);
	unlink("fifo");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_empty_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(only_a_published_file_displaces_the_old_one),
		IN_FOLDER(a_link_is_replaced_and_not_followed),
		IN_FOLDER(a_named_descriptor_is_written_at_its_position),
		IN_FOLDER(a_fifo_is_not_opened_as_a_regular_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
