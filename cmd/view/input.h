/* Recordings on their way to a view: read, unwound and merged if need be, and filtered. */
#pragma once

#include "cmd/view/settings.h"
#include "lib/query/aggregate.h"

enum {
	MAX_INPUTS = 4096
};

struct input_settings {
	const char *paths[MAX_INPUTS];
	size_t path_count; /* 0 for prof.data */
	const char *symfs;
	const char *unwinder; /* NULL for the default */
	bool any_order; /* the sink ignores times, so merged samples need not wait in memory */
};

/* It takes a struct input_settings. */
extern const struct option_def input_options[];

/* Recordings may also be named without -i, as the operands. */
struct error *input_settings_take_operand(struct input_settings *settings,
					  const struct command_line *line);

/* Start with a zeroed one. It must not move. */
struct input {
	struct profile profile;
	struct debug_server debug_server;
	struct object_store objects;
	struct symbolizer symbolizer;
	struct selection selection;
	struct recording_origin origin; /* for perf.data */
	struct work_stats unwinding;
	uint64_t bytes_read;
};

/* Gives `sink` the samples that the view chooses. Several recordings become one profile. */
struct error *input_read(struct input *input, const struct input_settings *settings,
			 struct view_settings *view, struct sample_sink *sink);

/*
 * Stacks share their callers in a recording, but trees and exports spell each one out. This fails
 * if that would be out of all proportion to the input. Trees show direct recursion once.
 */
struct error *input_check_frames(const struct input *input, const struct aggregate *aggregate,
				 bool for_trees);
uint64_t input_most_frames(const struct input *input);

/* The work done while reading, as opposed to while recording. */
struct work_stats input_stats(const struct input *input);

void input_release(struct input *input);
