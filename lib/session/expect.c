#include "lib/session/expect.h"

#include "lib/process/linked_files.h"
#include "lib/process/procfs.h"

bool expect_command(const struct expectation *e, char *const *command)
{
	SCOPED(string_vec_release) string_vec paths = { 0 };
	bool must_hold = false;
	struct stat st;

	linked_files_of_command(command, &paths);
	vec_for(path, &paths) {
		SCOPED(drop_memory) char *real = realpath(*path, NULL);

		if (!real || stat(real, &st))
			continue;

		struct object *object = object_store_map(
			e->objects, getpid(), 0,
			&(struct record_mmap){ .inode = st.st_ino, .path = bytes_of(real) });

		must_hold |= thread_labels_expect_file(e->labels, object);
		must_hold |= runtimes_expect_file(e->runtimes, object);
	}
	return must_hold;
}

struct scanner {
	struct record_sink sink;
	struct machine machine;
};

static struct error *scanner_take(struct record_sink *sink, const struct record *record)
{
	machine_apply(&CONTAINER_OF(sink, struct scanner, sink)->machine, record);
	return NULL;
}

void expect_process(const struct expectation *e, uint32_t pid)
{
	struct scanner scanner = { .sink = { scanner_take } };

	machine_init(&scanner.machine, e->objects);
	error_free(procfs_describe_mappings(pid, &scanner.sink));

	const struct address_space *space =
		machine_thread(&scanner.machine, pid, pid)->process->space;

	thread_labels_expect_process(e->labels, pid, space);
	runtimes_expect_process(e->runtimes, pid, space);
	machine_release(&scanner.machine);
}
