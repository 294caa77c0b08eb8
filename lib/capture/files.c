#include "lib/capture/files.h"

#include "lib/base/intern.h"
#include "lib/base/io.h"
#include "lib/object/elf.h"
#include "lib/process/linked_files.h"
#include "lib/process/procfs.h"

#include <inttypes.h>

struct collector {
	struct record_sink sink;
	target_files *files;
	struct interner seen;
};

/*
 * Returns a thread of the process whose /proc entries work. Those of the main thread are empty once
 * it has exited, even if other threads still run.
 */
static uint32_t live_thread(uint32_t pid)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	procfs_threads(pid, &threads);
	vec_for(tid, &threads) {
		SCOPED(drop_memory) char *root = xasprintf("/proc/%u/root", *tid);

		if (!access(root, F_OK))
			return *tid;
	}
	return pid;
}

static struct error *collect(struct record_sink *sink, const struct record *record)
{
	struct collector *c = CONTAINER_OF(sink, struct collector, sink);
	const struct record_mmap *mmap = &record->mmap;
	const char *path = mmap->path.data;

	if (!mmap->executable || *path != '/')
		return NULL;

	SCOPED(drop_memory) char *key = xasprintf("%" PRIu64 "%s", mmap->inode, path);
	uint32_t next = interner_end(&c->seen);

	if (interner_add(&c->seen, bytes_of(key)) != next)
		return NULL;

	uint32_t tid = live_thread(record->pid);
	/* map_files opens the very file that is mapped, even if it is deleted or in a container. */
	char *open_path = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, mmap->start,
				    mmap->start + mmap->size);

	if (access(open_path, R_OK)) {
		free(open_path);
		open_path = xasprintf("/proc/%u/root%s", tid, path);
	}
	vec_push(c->files, (struct target_file){ xstrdup(path), open_path });
	return NULL;
}

static void list_mapped(const struct target *target, target_files *out)
{
	struct collector collector = { .sink = { collect }, .files = out };
	SCOPED(drop_vec) id_vec pids = { 0 };

	if (target_is_machine(target))
		procfs_processes(&pids);
	error_free(target_list_processes(target, &pids)); /* reported later, on attach */
	vec_for(tid, &target->tids)
		vec_push(&pids, procfs_process_of(*tid));
	vec_for(pid, &pids)
		error_free(procfs_describe_mappings(*pid, &collector.sink));
	interner_release(&collector.seen);
}

static void list_files(const struct target *target, char *const *command,
		       void (*of_command)(char *const *argv, string_vec *out), target_files *out)
{
	SCOPED(string_vec_release) string_vec paths = { 0 };

	list_mapped(target, out);
	if (command && (!target_is_named(target) || target_is_machine(target)))
		of_command(command, &paths);
	vec_for(path, &paths)
		vec_push(out, (struct target_file){ MOVE(*path), NULL });
}

void target_list_files(const struct target *target, char *const *command, target_files *out)
{
	list_files(target, command, linked_files_of_command, out);
}

bool target_has_go(const struct target *target, char *const *command)
{
	SCOPED(target_files_release) target_files files = { 0 };

	list_files(target, command, programs_of_command, &files);
	vec_for(each, &files) {
		SCOPED(drop_elf_file)
		struct elf_file *file = elf_file_open(each->open_path ?: each->path);

		if (file && elf_file_section_bytes(file, ".go.buildinfo").size)
			return true;
	}
	return false;
}
