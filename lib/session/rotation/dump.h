/* Joins the pieces that --last has kept into one file, on a thread of its own. */
#pragma once

#include "lib/base/thread.h"
#include "lib/file/series.h"

/* A piece of the run, as a recording in a memfd. */
struct segment {
	int fd;
	uint64_t start_ns, end_ns, size;
};

typedef VEC(struct segment) segment_list;

/* Zeroed means idle. */
struct dump {
	struct series *series; /* only the thread may use it, until dump_finish() */
	segment_list segments;
	pthread_t thread;
	_Atomic bool is_done;

	/* The result. The caller frees `path`. */
	char *path;
	uint64_t samples, bytes, length_ns;
	struct error *error;
};

/* Takes over the segments, of which there must be at least one. */
struct error *dump_start(struct dump *dump, struct series *series, segment_list *segments);

static inline bool dump_is_running(const struct dump *dump)
{
	return dump->series;
}

/* Waits for the thread. */
struct error *dump_finish(struct dump *dump);

void segments_release(segment_list *segments);
