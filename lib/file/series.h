/*
 * A series is the files FILE.TIMESTAMP that one run writes, one after another. The timestamp is the
 * file's start in UTC, and its mtime is its end, so readers can choose files without opening them.
 */
#pragma once

#include "lib/base/output.h"
#include "lib/base/vec.h"

/* How much of a series is kept. All 0 keeps everything. */
struct series_limits {
	uint64_t count, ns, bytes;
};

struct series_file {
	char *name;
	uint64_t inode, size, end_wall_ns;
};

/* Zeroed means closed. */
struct series {
	char *stem; /* FILE */
	int folder_fd;
	struct series_limits limits;
	struct output current;
	VEC(struct series_file) kept; /* oldest first; only if there is a limit */
	uint64_t files;		      /* how many have been started */
	uint64_t dropped_for_room;    /* how many were deleted early, as the disk was full */
};

/* If `path` is a folder, or ends in a slash, FILE is prof.data in that folder. */
struct error *series_open(struct series *series, const char *path, struct series_limits limits);

/* Opens the next file as `current`, under its final name. */
struct error *series_start_file(struct series *series, uint64_t start_wall_ns);

/* Closes `current`, and deletes the files beyond the limits, but never the newest. */
void series_end_file(struct series *series, uint64_t end_wall_ns);

/* Deletes the oldest finished file of a struct series that has limits. False if there is none. */
bool series_make_room(void *series);

void series_release(struct series *series);

/* The time in the name of a file of a series, or 0 for any other name. */
uint64_t series_start_of(const char *path);
