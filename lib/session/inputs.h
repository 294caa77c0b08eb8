/* Chooses the recordings that a view reads, and settles what depends on their dates. */
#pragma once

#include "lib/query/selection.h"
#include "lib/session/replay.h"

struct input_file {
	char *path;
	struct recording_extent head; /* only if there are several files */
	/* For a rotated file: the times of all chosen files of its run, which --time counts in. */
	struct time_span run;
};

typedef VEC(struct input_file) input_files;

/*
 * Replaces each folder by its rotated files, and leaves out those that --time does not need. The
 * files of one run end up together and in order. `rules` gets the dates of its clock times and,
 * with `groups_by_time`, a default interval.
 */
struct error *input_files_choose(input_files *out, const char *const *paths, size_t count,
				 struct selection_rules *rules, bool groups_by_time);

/* Whether `next` takes up the same run at `end_ns`, where `file` left off. */
bool input_file_continues(const struct input_file *file, uint64_t end_ns,
			  const struct input_file *next);

void input_files_release(input_files *files);
