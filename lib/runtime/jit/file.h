/*
 * The perf map and the jitdump of one process. Each is looked for in the process's own mount and
 * pid namespaces, trusted only if its owner and its mtime fit the process, and read as it grows.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/object/store.h"
#include "lib/runtime/jit/formats.h"

/* One of the two files. */
struct jit_source {
	int folder_fd; /* kept open: a container's /tmp is unreachable after its exit */
	int fd;
	uint64_t offset, mtime_ns;
	uint64_t tail; /* the 8 bytes before `offset`, to detect that the file was rewritten */
	struct buffer unparsed;
	bool is_broken;
};

struct jit_file {
	const struct object_store *objects; /* tells a live process from a recorded one */
	uint32_t pid, inner_pid;
	uint32_t uid;
	uint64_t started_ns; /* on the wall clock; 0 if unknown */
	char *dump_path;     /* NULL unless the process has mapped a jitdump */
	bool is_located;
	bool has_warned;

	struct jit_source map_source, dump_source;
	struct jit_dump dump;
	struct jit_table table;
};

/* `started_ns` is when the program began, on the samples' clock, or 0 if that was not seen. */
void jit_file_init(struct jit_file *file, const struct object_store *objects, uint32_t pid,
		   uint64_t started_ns);

/*
 * Reads the process's uid and namespace pid from /proc, and opens the folder that the file will be
 * in. Call it early, while the process is still alive. Later calls do nothing.
 */
void jit_file_locate(struct jit_file *file);

/* Reads the jitdump at `path` too. Where it and the map both name an address, it is preferred. */
void jit_file_use_dump(struct jit_file *file, const char *path);

/*
 * Adds the file's new entries to the table. The lines of a perf map have no timestamps, so they
 * take effect from `time_ns`. False if there is no usable file.
 */
bool jit_file_read(struct jit_file *file, uint64_t time_ns);

/* Warns if the jitdump ends within a record and no map makes up for it. Call it after the exit. */
void jit_file_check_end(struct jit_file *file);

void jit_file_release(struct jit_file *file);
