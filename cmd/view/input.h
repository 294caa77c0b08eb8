/*
 * Reads recordings for a view: unwinds raw stacks, merges several files, and applies the filters.
 */
#pragma once

#include "cmd/view/settings.h"
#include "lib/query/aggregate.h"

enum {
	MAX_INPUTS = 4096
};

struct input_settings {
	const char *paths[MAX_INPUTS];
	size_t path_count; /* 0 for prof.data */
	const char *symfs, *vmlinux;
	const char *unwinder; /* NULL for the default */
	uint64_t workers;     /* 0 for the default */
	bool is_quiet;
	bool any_order; /* the sink needs no time order, so merging need not buffer samples */
};

/* The settings of these groups are a struct input_settings. */
extern const struct option_def input_options[], vmlinux_options[];

/* Recordings may also be named without -i, as the operands. */
struct error *input_settings_take_operand(struct input_settings *settings,
					  const struct command_line *line);

/* Zero-initialise it. It points into itself, so it must not be moved or copied. */
struct input {
	struct sample_sink *tap; /* the caller may set it: see struct selection */
	struct profile profile;
	struct debug_server debug_server;
	struct object_store objects;
	struct symbolizer symbolizer;
	struct selection selection;
	struct recording_origin origin; /* for perf.data */
	struct work_stats unwinding;
	uint64_t bytes_read;
	size_t workers;
	bool is_continued; /* the next file takes up where the last one ended */
};

/* Gives `sink` the samples that the view chooses. Several recordings become one profile. */
struct error *input_read(struct input *input, const struct input_settings *settings,
			 struct view_settings *view, struct sample_sink *sink);

/* Like function_choose(), with advice that depends on the frames that the view shows. */
struct error *input_choose_function(struct input *input, const struct aggregate *aggregate,
				    const char *wanted, char **out);

/*
 * A recording stores stacks as a prefix tree, but call trees and exports expand each stack in full,
 * so a small file could take huge amounts of time and memory. This fails if the expanded stacks
 * have more than input_max_frames() frames. With `for_trees`, direct recursion counts once.
 */
struct error *input_check_frames(const struct input *input, const struct aggregate *aggregate,
				 bool for_trees);
uint64_t input_max_frames(const struct input *input);

/* The work done while reading, as opposed to while recording. */
struct work_stats input_stats(const struct input *input);

void input_release(struct input *input);
