#include "lib/process/procfs.h"

#include "lib/base/io.h"
#include "lib/base/map.h"
#include "lib/base/units.h"
#include "lib/process/remapped_text.h"

#include <time.h>

bool procfs_read(uint32_t pid, uint32_t tid, const char *name, struct buffer *out)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", pid, tid, name);
	out->size = 0;
	return io_read_file(path, out) && out->size;
}

/* The last number on a line of a status file; 0 if it has no such line. */
static uint32_t last_number(struct buffer *status, const char *field)
{
	const char *line = strstr(buffer_text(status), field);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;

	return tab ? strtoul(tab, NULL, 10) : 0;
}

uint32_t procfs_status_number(uint32_t pid, uint32_t tid, const char *field)
{
	SCOPED(buffer_release) struct buffer status = { 0 };
	char start[32];

	snprintf(start, sizeof(start), "\n%s:", field);
	return procfs_read(pid, tid, "status", &status) ? last_number(&status, start) : 0;
}

uint32_t procfs_process_of(uint32_t tid)
{
	return procfs_status_number(tid, tid, "Tgid");
}

uint32_t procfs_inner_tid(uint32_t pid, uint32_t tid)
{
	SCOPED(buffer_release) struct buffer status = { 0 };

	procfs_read(pid, tid, "status", &status);
	return last_number(&status, "\nNSpid:") ?: tid;
}

/* The wall-clock start time, from `starttime`: the 20th field after comm, in ticks since boot. */
static uint64_t start_time(struct buffer *stat)
{
	const char *field = strrchr(buffer_text(stat), ')');
	struct timespec up;

	for (int i = 0; field && i < 20; i++)
		field = strchr(field + 1, ' ');
	if (!field || clock_gettime(CLOCK_BOOTTIME, &up))
		return 0;
	return clock_wall_ns() - (up.tv_sec * NS_PER_S + up.tv_nsec) +
	       strtoull(field, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

bool procfs_read_info(uint32_t pid, struct procfs_info *out)
{
	SCOPED(buffer_release) struct buffer status = { 0 }, stat = { 0 };

	if (!procfs_read(pid, pid, "status", &status) || !procfs_read(pid, pid, "stat", &stat))
		return false;
	*out = (struct procfs_info){ last_number(&status, "\nUid:"),
				     last_number(&status, "\nNStgid:") ?: pid, start_time(&stat) };
	return true;
}

bool procfs_lacks_setting(uint32_t pid, const char *text)
{
	SCOPED(buffer_release) struct buffer all = { 0 };
	const char *const names[] = { "environ", "cmdline" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		SCOPED(drop_memory) char *path = xasprintf("/proc/%u/%s", pid, names[i]);

		if (!io_read_file(path, &all))
			return false;
	}
	return all.size && !memmem(all.data, all.size, text, strlen(text));
}

/* Appends the entries of a folder that are numbers. False with errno set on failure. */
static bool list_ids(const char *path, id_vec *out)
{
	SCOPED(drop_dir) DIR *dir = opendir(path);
	uint64_t number;

	if (!dir)
		return false;
	for (struct dirent *entry; (entry = readdir(dir));)
		if (parse_uint(entry->d_name, &number))
			vec_push(out, number);
	return true;
}

void procfs_processes(id_vec *out)
{
	list_ids("/proc", out);
}

bool procfs_threads(uint32_t pid, id_vec *out)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return list_ids(path, out);
}

/* Returns the parent's pid, or 0 if the process is gone or is a zombie with no thread left. */
static uint32_t parent_of(uint32_t pid, struct buffer *scratch)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	if (!procfs_read(pid, pid, "stat", scratch))
		return 0;

	/* "PID (NAME) STATE PARENT", where the name may hold anything. */
	const char *rest = strrchr(buffer_text(scratch), ')');

	if (!rest || strlen(rest) < 5 ||
	    (rest[2] == 'Z' && procfs_threads(pid, &threads) && threads.count < 2))
		return 0;
	return strtoul(rest + 4, NULL, 10);
}

void procfs_add_descendants(id_vec *pids)
{
	SCOPED(buffer_release) struct buffer scratch = { 0 };
	SCOPED(drop_vec) id_vec all = { 0 }, parents = { 0 };
	SCOPED(map_release) struct map chosen = { 0 };
	uint32_t self = getpid();
	size_t before;

	vec_for(pid, pids)
		map_put(&chosen, *pid, 1);
	procfs_processes(&all);
	vec_for(pid, &all)
		vec_push(&parents, *pid == self ? 0 : parent_of(*pid, &scratch));
	do {
		before = pids->count;
		for (size_t i = 0; i < parents.count; i++) {
			if (!map_get(&chosen, parents.items[i]) || map_get(&chosen, all.items[i]))
				continue;
			map_put(&chosen, all.items[i], 1);
			vec_push(pids, all.items[i]);
		}
	} while (pids->count > before);
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE   PATH" */
static bool parse_mapping(char *line, struct record_mmap *out)
{
	out->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	out->size = strtoull(line + 1, &line, 16) - out->start;
	if (strnlen(line, 6) < 6)
		return false;
	out->executable = line[3] == 'x';
	out->file_offset = strtoull(line + 5, &line, 16);
	line = strchr(line + !!*line, ' ');
	if (!line)
		return false;
	out->inode = strtoull(line, &line, 10);
	out->path = bytes_of(line + strspn(line, " "));
	return true;
}

void procfs_read_maps(uint32_t pid, struct procfs_maps *out)
{
	SCOPED(drop_vec) id_vec threads = { 0 };
	bool is_read = procfs_read(pid, pid, "maps", &out->text);

	/* If the main thread has exited, its maps file is empty; read another thread's. */
	if (!is_read)
		procfs_threads(pid, &threads);
	for (size_t i = 0; i < threads.count && !is_read; i++)
		is_read = procfs_read(pid, threads.items[i], "maps", &out->text);
	if (!is_read)
		return;
	for (char *rest = buffer_text(&out->text), *line; (line = strsep(&rest, "\n"));) {
		struct record_mmap mmap = { 0 };

		if (parse_mapping(line, &mmap))
			vec_push(&out->all, mmap);
	}
}

void procfs_maps_release(struct procfs_maps *maps)
{
	vec_release(&maps->all);
	buffer_release(&maps->text);
}

static struct error *describe_mappings(uint32_t pid, bool with_remapped_text,
				       struct record_sink *sink)
{
	SCOPED(procfs_maps_release) struct procfs_maps maps = { 0 };

	procfs_read_maps(pid, &maps);
	for (size_t i = 0; i < maps.all.count; i++) {
		struct record record = {
			.kind = RECORD_MMAP, .pid = pid, .tid = pid, .mmap = maps.all.items[i]
		};

		TRY(sink->take(sink, &record));
		if (with_remapped_text &&
		    remapped_text_find(pid, maps.all.items, maps.all.count, i, &record.mmap))
			TRY(sink->take(sink, &record));
	}
	return NULL;
}

struct error *procfs_describe_mappings(uint32_t pid, struct record_sink *sink)
{
	return describe_mappings(pid, false, sink);
}

struct error *procfs_describe(uint32_t pid, struct record_sink *sink)
{
	SCOPED(buffer_release) struct buffer name = { 0 };
	SCOPED(drop_vec) id_vec threads = { 0 };

	procfs_threads(pid, &threads);
	vec_for(tid, &threads) {
		if (!procfs_read(pid, *tid, "comm", &name))
			continue;
		name.size--; /* the newline */

		struct record record = { .kind = RECORD_COMM,
					 .pid = pid,
					 .tid = *tid,
					 .comm = { bytes_of(buffer_text(&name)), false } };

		TRY(sink->take(sink, &record));
	}
	return describe_mappings(pid, true, sink);
}
