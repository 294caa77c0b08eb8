#include "lib/process/procfs.h"

#include "lib/base/io.h"
#include "lib/base/map.h"

static bool read_thread_file(uint32_t pid, uint32_t tid, const char *name, struct buffer *out)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", pid, tid, name);
	out->size = 0;
	return io_read_file(path, out) && out->size;
}

uint32_t procfs_process_of(uint32_t tid)
{
	SCOPED(buffer_release) struct buffer status = { 0 };
	static const char field[] = "\nTgid:";

	if (!read_thread_file(tid, tid, "status", &status))
		return 0;

	const char *line = strstr(buffer_text(&status), field);

	return line ? strtoul(line + strlen(field), NULL, 10) : 0;
}

bool procfs_threads(uint32_t pid, id_vec *out)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return io_list_numbers(path, out);
}

/* 0 if the process is gone or is a zombie with no thread left. */
static uint32_t parent_of(uint32_t pid, struct buffer *scratch)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	if (!read_thread_file(pid, pid, "stat", scratch))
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
	io_list_numbers("/proc", &all);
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

static bool read_maps(uint32_t pid, struct buffer *out)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	if (read_thread_file(pid, pid, "maps", out))
		return true;
	/* A main thread that has exited shows none. */
	procfs_threads(pid, &threads);
	vec_for(tid, &threads)
		if (read_thread_file(pid, *tid, "maps", out))
			return true;
	return false;
}

struct error *procfs_describe_mappings(uint32_t pid, struct record_sink *sink)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (!read_maps(pid, &text))
		return NULL;
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		struct record record = {
			.kind = RECORD_MMAP, .pid = pid, .tid = pid, .mmap = { 0 }
		};

		if (parse_mapping(line, &record.mmap))
			TRY(sink->take(sink, &record));
	}
	return NULL;
}

struct error *procfs_describe(uint32_t pid, struct record_sink *sink)
{
	SCOPED(buffer_release) struct buffer name = { 0 };
	SCOPED(drop_vec) id_vec threads = { 0 };

	procfs_threads(pid, &threads);
	vec_for(tid, &threads) {
		if (!read_thread_file(pid, *tid, "comm", &name))
			continue;
		name.size--; /* the newline */

		struct record record = { .kind = RECORD_COMM,
					 .pid = pid,
					 .tid = *tid,
					 .comm = { bytes_of(buffer_text(&name)), false } };

		TRY(sink->take(sink, &record));
	}
	return procfs_describe_mappings(pid, sink);
}
