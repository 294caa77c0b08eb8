#include "lib/runtime/jit/file.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/process/procfs.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

enum {
	READ_SIZE = 256 << 10,
	LONGEST_ENTRY = 64 << 20,
};

#define LARGEST_FILE (UINT64_C(4) << 30)
#define FILE_TIME_LAG_NS (100 * NS_PER_MS)

void jit_file_init(struct jit_file *f, const struct object_store *objects, uint32_t pid,
		   uint64_t started_ns)
{
	*f = (struct jit_file){
		.objects = objects, .pid = pid, .inner_pid = pid, .folder_fd = -1, .fd = -1
	};
	if (objects->origin)
		f->uid = objects->origin->owner;
	else if (started_ns)
		f->started_ns = clock_wall_ns() - (clock_now_ns() - started_ns);
}

/* Symbolic links in a container must resolve within the container's root, not within ours. */
static int open_folder_under(const char *root, const char *folder)
{
	SCOPED(drop_fd) int root_fd = open(root, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, root_fd, folder, &how, sizeof(how));

	if (fd >= 0 || errno != ENOSYS)
		return fd;
	return openat(root_fd, folder + strspn(folder, "/"), (int)how.flags | O_NOFOLLOW);
}

static void read_process_info(struct jit_file *f)
{
	struct procfs_info info;

	/* After the process has exited, its pid may have been reused. */
	if (!procfs_read_info(f->pid, &info) ||
	    (f->started_ns && info.started_ns > f->started_ns + NS_PER_S))
		return;
	f->uid = info.uid;
	f->inner_pid = info.inner_pid;
	f->started_ns = f->started_ns ?: info.started_ns;
}

void jit_file_locate(struct jit_file *f)
{
	const struct recording_origin *origin = f->objects->origin;

	if (f->is_located)
		return;
	f->is_located = true;

	SCOPED(drop_memory)
	char *folder = f->dump_path ? xstrndup(f->dump_path, path_base(f->dump_path) - f->dump_path)
				    : xstrdup("/tmp");
	SCOPED(drop_memory) char *root = xasprintf("/proc/%u/root", f->pid);

	if (!origin) {
		read_process_info(f);
		f->folder_fd = open_folder_under(root, folder);
	} else if (f->objects->symfs) {
		f->folder_fd = open_folder_under(f->objects->symfs, folder);
	}
	if (f->folder_fd < 0 && f->inner_pid == f->pid && !(origin && origin->other_host))
		f->folder_fd = open_folder_under("/", folder);
}

static void close_file(struct jit_file *f)
{
	drop_fd(&f->fd);
	f->fd = -1;
	f->offset = f->mtime_ns = 0;
	buffer_release(&f->unparsed);
}

void jit_file_use_dump(struct jit_file *f, const char *path)
{
	if (f->dump_path && !strcmp(f->dump_path, path))
		return;
	close_file(f);
	drop_fd(&f->folder_fd);
	f->folder_fd = -1;
	free(f->dump_path);
	f->dump_path = xstrdup(path);
	f->dump = f->objects->origin ? jit_dump_start(f->objects->origin->monotonic, 0)
				     : jit_dump_start(true, clock_namespace_offset_ns(f->pid));
	f->is_located = false;
	jit_file_locate(f);
}

/*
 * Whether the file was left by an earlier process with the same pid. An mtime is the time of the
 * kernel's last tick, which a busy machine delivers late, and some file systems keep only whole
 * seconds. So a map that is written right after a fork can have an mtime before the fork.
 */
static bool predates_process(const struct jit_file *f, const struct stat *st)
{
	uint64_t rounding_ns = st->st_mtim.tv_nsec ? 0 : NS_PER_S;

	return stat_mtime_ns(st) + rounding_ns + FILE_TIME_LAG_NS < f->started_ns;
}

/* Any user can create /tmp/perf-PID.map for a pid that does not exist yet. */
static bool is_trusted(struct jit_file *f, const char *name, const struct stat *st)
{
	if (st->st_uid != f->uid && !f->objects->origin)
		read_process_info(f); /* the process may have changed its uid */
	if (predates_process(f, st))
		return false;
	if (st->st_uid == f->uid || st->st_uid == geteuid() || !st->st_uid)
		return true;
	if (!f->has_warned)
		notify(&f->objects->notifier,
		       "ignoring the JIT names in '%s': it belongs to user %u, who may not be the one that ran the process; chown it if you trust it",
		       name, st->st_uid);
	f->has_warned = true;
	return false;
}

static bool open_file(struct jit_file *f)
{
	SCOPED(drop_memory)
	char *name = f->dump_path ? xstrdup(path_base(f->dump_path))
				  : xasprintf("perf-%u.map", f->inner_pid);

	jit_file_locate(f);

	SCOPED(drop_fd) int path_fd = openat(f->folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", path_fd);
	struct stat st;

	if (path_fd >= 0 && !fstat(path_fd, &st) && S_ISREG(st.st_mode) && is_trusted(f, name, &st))
		f->fd = io_open_regular(path, &st);
	return f->fd >= 0;
}

static uint64_t read_tail(const struct jit_file *f)
{
	uint64_t tail = 0, size = MIN(f->offset, sizeof(tail));

	return pread(f->fd, &tail, size, (off_t)(f->offset - size)) == (ssize_t)size ? tail : 0;
}

static void parse(struct jit_file *f, uint64_t time_ns)
{
	struct buffer *b = &f->unparsed;
	size_t used = f->dump_path ? jit_dump_parse(&f->dump, &f->table, buffer_bytes(b))
				   : jit_map_parse(&f->table, buffer_bytes(b), time_ns);

	if (b->size - used > LONGEST_ENTRY) {
		f->dump.is_broken = true;
		used = b->size;
	}
	b->size -= used;
	memmove(b->data, b->data + used, b->size);
}

static void give_up(struct jit_file *f)
{
	if (!f->has_warned)
		notify(&f->objects->notifier,
		       "the perf map or jitdump of process %u is damaged, or beyond 4 GiB or 64 MiB an entry, so later JIT names are missing",
		       f->pid);
	f->has_warned = true;
	buffer_release(&f->unparsed);
}

bool jit_file_read(struct jit_file *f, uint64_t time_ns)
{
	struct stat st;

	if ((f->fd < 0 && !open_file(f)) || fstat(f->fd, &st))
		return false;
	if ((uint64_t)st.st_size == f->offset && stat_mtime_ns(&st) == f->mtime_ns)
		return true;
	/* The JVM rewrites the whole file each time that it is asked for its map. */
	if (!f->dump_path && read_tail(f) != f->tail)
		f->offset = f->unparsed.size = 0;
	while (f->offset < MIN((uint64_t)st.st_size, LARGEST_FILE) && !f->dump.is_broken) {
		ssize_t got = pread(f->fd, buffer_reserve(&f->unparsed, READ_SIZE), READ_SIZE,
				    (off_t)f->offset);

		if (got <= 0)
			break;
		f->offset += got;
		f->unparsed.size += got;
		parse(f, time_ns);
	}
	if (f->dump.is_broken || f->offset >= LARGEST_FILE)
		give_up(f);
	f->mtime_ns = stat_mtime_ns(&st);
	f->tail = read_tail(f);
	return true;
}

void jit_file_release(struct jit_file *f)
{
	close_file(f);
	drop_fd(&f->folder_fd);
	free(f->dump_path);
	jit_table_release(&f->table);
}
