/*
 * tracefs, and this run's probes in it.
 *
 * Probes are defined here rather than through the uprobe PMU, because an inherited event of that
 * PMU makes the target's fork fail. A definition outlives its creator, so each run has a group of
 * its own and holds a lock, on the byte of uprobe_events that the group's name gives. The kernel
 * drops the lock however the run ends, so a group without one is a leftover, whatever namespace
 * its creator was in.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Zeroed means closed. */
struct tracefs {
	bool is_open;
	int root;
	int probes_fd; /* uprobe_events, or -1 until a probe is defined */
	char group[40];
	string_vec defined, defined_kprobes;
};

/* Mounts it, attached to no path, if it is not mounted. Does nothing if already open. */
struct error *tracefs_open(struct tracefs *fs);

/* Removes this run's probes, whose events must be closed by now. */
void tracefs_release(struct tracefs *fs);

/* Removes the probes of runs that died. */
void tracefs_remove_leftovers(struct tracefs *fs);

/* Appends the kernel's tracepoints as SYSTEM:NAME, sorted. */
struct error *tracefs_list(const struct tracefs *fs, string_vec *names);

/* Appends the text of uprobe_profile, which has a line "FILE NAME HITS" for each probed site. */
bool tracefs_read_profile(const struct tracefs *fs, struct buffer *out);

/* Appends the text of an event's format file. */
struct error *tracefs_read_format(const struct tracefs *fs, const char *system, const char *name,
				  struct buffer *out);

struct probe_site {
	int fd; /* of the ELF file, so that no untrusted path is written to tracefs */
	uint64_t offset, semaphore_offset;
	const char *fields;
	bool at_return; /* it fires when the call that reached the offset returns */
};

/* Adds a site to the event of that name in our group. All its sites need the same field types. */
struct error *tracefs_define(struct tracefs *fs, const char *name, const struct probe_site *site);

/* Defines a kprobe on a function's entry or return, as the event of that name in our group. */
struct error *tracefs_define_kprobe(struct tracefs *fs, const char *name, const char *function,
				    bool at_return, const char *fields);
