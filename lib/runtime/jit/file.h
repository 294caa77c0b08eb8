/*
 * The file in which a process names its JIT code: found as that process sees it, trusted only if
 * it can be that process's, and read as it grows.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/object/store.h"
#include "lib/runtime/jit/formats.h"

struct jit_file {
	const struct object_store *objects; /* says where and whose the process is */
	uint32_t pid, inner_pid;
	uint32_t uid;
	uint64_t started_ns; /* on the wall clock; 0 if unknown */
	int folder_fd;	     /* held, since a container's /tmp is out of reach once it has exited */
	char *dump_path;     /* NULL for a map */
	bool has_looked;
	bool is_refused;

	int fd;
	uint64_t offset, mtime_ns;
	uint64_t tail; /* the bytes before `offset`, which change if the file is written anew */
	struct buffer unparsed;
	struct jit_dump dump;
	struct jit_table table;
};

/* `started_ns` is when the program began, on the samples' clock, or 0 if that was not seen. */
void jit_file_init(struct jit_file *file, const struct object_store *objects, uint32_t pid,
		   uint64_t started_ns);

/* Learns what it needs from the process, which should still be alive. */
void jit_file_look(struct jit_file *file);

/* Switches from the process's map to the jitdump at `path`. */
void jit_file_use_dump(struct jit_file *file, const char *path);

/* Adds what is new to the table; a map's lines count from `time_ns`. False if there is no file. */
bool jit_file_read(struct jit_file *file, uint64_t time_ns);

void jit_file_release(struct jit_file *file);
