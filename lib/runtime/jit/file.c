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
	*f = (struct jit_file){ .objects = objects,
				.pid = pid,
				.inner_pid = pid,
				.map_source = { .folder_fd = -1, .fd = -1 },
				.dump_source = { .folder_fd = -1, .fd = -1 } };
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

static int open_folder(const struct jit_file *f, const char *folder)
{
	const struct recording_origin *origin = f->objects->origin;
	SCOPED(drop_memory) char *root = xasprintf("/proc/%u/root", f->pid);
	int fd = !origin	     ? open_folder_under(root, folder)
		 : f->objects->symfs ? open_folder_under(f->objects->symfs, folder)
				     : -1;

	if (fd < 0 && f->inner_pid == f->pid && !(origin && origin->other_host))
		return open_folder_under("/", folder);
	return fd;
}

void jit_file_locate(struct jit_file *f)
{
	if (f->is_located)
		return;
	f->is_located = true;
	if (!f->objects->origin)
		read_process_info(f);
	f->map_source.folder_fd = open_folder(f, "/tmp");
}

static void source_close(struct jit_source *s)
{
	drop_fd(&s->fd);
	drop_fd(&s->folder_fd);
	buffer_release(&s->unparsed);
	*s = (struct jit_source){ .folder_fd = -1, .fd = -1 };
}

void jit_file_use_dump(struct jit_file *f, const char *path)
{
	SCOPED(drop_memory) char *folder = xstrndup(path, path_base(path) - path);

	if (f->dump_path && !strcmp(f->dump_path, path))
		return;
	source_close(&f->dump_source);
	jit_dump_release(&f->dump);
	free(f->dump_path);
	f->dump_path = xstrdup(path);
	f->dump = f->objects->origin ? jit_dump_start(f->objects->origin->monotonic, 0)
				     : jit_dump_start(true, clock_namespace_offset_ns(f->pid));
	jit_file_locate(f);
	f->dump_source.folder_fd = open_folder(f, folder);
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

static bool open_source(struct jit_file *f, struct jit_source *s)
{
	SCOPED(drop_memory)
	char *name = s == &f->dump_source ? xstrdup(path_base(f->dump_path))
					  : xasprintf("perf-%u.map", f->inner_pid);
	SCOPED(drop_fd) int path_fd = openat(s->folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", path_fd);
	struct stat st;

	if (path_fd >= 0 && !fstat(path_fd, &st) && S_ISREG(st.st_mode) && is_trusted(f, name, &st))
		s->fd = io_open_regular(path, &st);
	return s->fd >= 0;
}

static uint64_t read_tail(const struct jit_source *s)
{
	uint64_t tail = 0, size = MIN(s->offset, sizeof(tail));

	return pread(s->fd, &tail, size, (off_t)(s->offset - size)) == (ssize_t)size ? tail : 0;
}

static void parse(struct jit_file *f, struct jit_source *s, uint64_t time_ns)
{
	struct buffer *b = &s->unparsed;
	/* Beside a jitdump, a map's lines count as the oldest, so that the jitdump's records win.
	 */
	size_t used = s == &f->dump_source ? jit_dump_parse(&f->dump, &f->table, buffer_bytes(b))
					   : jit_map_parse(&f->table, buffer_bytes(b),
							   f->dump_path ? 0 : time_ns);

	s->is_broken =
		b->size - used > LONGEST_ENTRY || (s == &f->dump_source && f->dump.is_broken);
	b->size -= used;
	memmove(b->data, b->data + used, b->size);
}

static void give_up(struct jit_file *f, struct jit_source *s)
{
	if (!f->has_warned)
		notify(&f->objects->notifier,
		       "the perf map or jitdump of process %u is damaged, or beyond 4 GiB or 64 MiB an entry, so later JIT names are missing",
		       f->pid);
	f->has_warned = true;
	buffer_release(&s->unparsed);
}

static bool read_source(struct jit_file *f, struct jit_source *s, uint64_t time_ns)
{
	struct stat st;

	if ((s->fd < 0 && !open_source(f, s)) || fstat(s->fd, &st))
		return false;
	if ((uint64_t)st.st_size == s->offset && stat_mtime_ns(&st) == s->mtime_ns)
		return true;
	/* The JVM rewrites the whole file each time that it is asked for its map. */
	if (s == &f->map_source && read_tail(s) != s->tail)
		s->offset = s->unparsed.size = 0;
	while (s->offset < MIN((uint64_t)st.st_size, LARGEST_FILE) && !s->is_broken) {
		ssize_t got = pread(s->fd, buffer_reserve(&s->unparsed, READ_SIZE), READ_SIZE,
				    (off_t)s->offset);

		if (got <= 0)
			break;
		s->offset += got;
		s->unparsed.size += got;
		parse(f, s, time_ns);
	}
	if (s->is_broken || s->offset >= LARGEST_FILE)
		give_up(f, s);
	s->mtime_ns = stat_mtime_ns(&st);
	s->tail = read_tail(s);
	return true;
}

bool jit_file_read(struct jit_file *f, uint64_t time_ns)
{
	jit_file_locate(f);

	bool has_map = read_source(f, &f->map_source, time_ns);

	return (f->dump_path && read_source(f, &f->dump_source, time_ns)) || has_map;
}

void jit_file_check_end(struct jit_file *f)
{
	if (f->dump_source.unparsed.size && f->map_source.fd < 0 && !f->has_warned)
		notify(&f->objects->notifier,
		       "the jitdump '%s' ends within a record, so later JIT code has no names; have the runtime write a perf map too (for .NET, DOTNET_PerfMapEnabled=1)",
		       f->dump_path);
}

void jit_file_release(struct jit_file *f)
{
	source_close(&f->map_source);
	source_close(&f->dump_source);
	jit_dump_release(&f->dump);
	free(f->dump_path);
	jit_table_release(&f->table);
}
