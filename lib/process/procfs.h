/* What /proc says about running processes. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/vec.h"
#include "lib/record/record.h"

/* Sets `out` to one of a thread's files. False if that is empty or cannot be read. */
bool procfs_read(uint32_t pid, uint32_t tid, const char *name, struct buffer *out);

/* The process that a thread belongs to, or 0 if there is no such thread. */
uint32_t procfs_process_of(uint32_t tid);

/* Appends the process's threads. False if it is gone. */
bool procfs_threads(uint32_t pid, id_vec *out);

struct procfs_facts {
	uint32_t uid;	     /* that its files get */
	uint32_t inner_pid;  /* what it calls itself, in its own pid namespace */
	uint64_t started_ns; /* on the wall clock, rounded down */
};

/* False if the process is gone. */
bool procfs_facts(uint32_t pid, struct procfs_facts *out);

/* True only if the process's command line and environment can be read, and neither has `text`. */
bool procfs_lacks_setting(uint32_t pid, const char *text);

/* Appends to `pids` every living descendant of the processes in it, but for our own process. */
void procfs_add_descendants(id_vec *pids);

/* Zeroed means empty. */
struct procfs_maps {
	VEC(struct record_mmap) all; /* by address; their paths point into the text */
	struct buffer text;
};

/* Leaves `out` empty if the process is gone. */
void procfs_read_maps(uint32_t pid, struct procfs_maps *out);
void procfs_maps_release(struct procfs_maps *maps);

/* Gives `sink` a mapping record for each mapping of the process, with time 0. */
struct error *procfs_describe_mappings(uint32_t pid, struct record_sink *sink);

/* Gives `sink` the names and mappings that the kernel would have sent, had we been watching. */
struct error *procfs_describe(uint32_t pid, struct record_sink *sink);
