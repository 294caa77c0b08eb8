/* What /proc says about running processes. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/vec.h"
#include "lib/record/record.h"

/* Reads /proc/PID/task/TID/`name` into `out`. False if the file is empty or unreadable. */
bool procfs_read(uint32_t pid, uint32_t tid, const char *name, struct buffer *out);

/* A decimal field of the thread's status file, such as "TracerPid"; 0 if there is none. */
uint32_t procfs_status_number(uint32_t pid, uint32_t tid, const char *field);

/* The process that a thread belongs to, or 0 if there is no such thread. */
uint32_t procfs_process_of(uint32_t tid);

/* The id that a thread has in its own pid namespace. */
uint32_t procfs_inner_tid(uint32_t pid, uint32_t tid);

/* Appends the pids of all processes that /proc lists. */
void procfs_processes(id_vec *out);

/* Appends the process's tids. Returns false if the process has exited. */
bool procfs_threads(uint32_t pid, id_vec *out);

struct procfs_info {
	uint32_t uid;	     /* the file system uid, which owns the files that it creates */
	uint32_t inner_pid;  /* the pid in the process's own pid namespace */
	uint64_t started_ns; /* on the wall clock, rounded down */
};

/* Returns false if the process has exited. */
bool procfs_read_info(uint32_t pid, struct procfs_info *out);

/* True only if /proc/PID/cmdline and environ can be read and neither contains `text`. */
bool procfs_lacks_setting(uint32_t pid, const char *text);

/* Appends to `pids` every living descendant of the processes in it, except prof itself. */
void procfs_add_descendants(id_vec *pids);

/* Zeroed means empty. */
struct procfs_maps {
	VEC(struct record_mmap) all; /* sorted by address; the paths point into `text` */
	struct buffer text;
};

/* Leaves `out` empty if the process is gone. */
void procfs_read_maps(uint32_t pid, struct procfs_maps *out);
void procfs_maps_release(struct procfs_maps *maps);

/* Sends `sink` a synthesized mmap record, with time 0, for each line of /proc/PID/maps. */
struct error *procfs_describe_mappings(uint32_t pid, struct record_sink *sink);

/* Sends `sink` synthesized comm and mmap records for a running process, remapped text included. */
struct error *procfs_describe(uint32_t pid, struct record_sink *sink);
