/* A recording on its way to a view: read, unwound if need be, rewritten and filtered. */
#pragma once

#include "cmd/view/settings.h"
#include "lib/resolve/deferred.h"

struct input_settings {
	const char *path; /* NULL for prof.data */
	const char *symfs;
	const char *unwinder; /* NULL for the default */
};

/* It takes a struct input_settings. */
extern const struct option_def input_options[];

/* The recording may also be named without -i, as the last operand. */
struct error *input_settings_take_operand(struct input_settings *settings,
					  const struct command_line *line);

/* Start with a zeroed one. It must not move. */
struct input {
	struct profile profile;
	struct debug_server debug_server;
	struct object_store objects;
	struct naming naming;
	struct selection selection;
	struct deferred deferred;
	struct sample_sink unwound; /* gives JIT frames their late names */
	struct late_namer late;
	/* For perf.data. */
	struct origin origin;
	struct work_stats resolver_stats;
};

/* Gives `sink` the samples that the view chooses. */
struct error *input_read(struct input *input, const struct input_settings *settings,
			 struct view_settings *view, struct sample_sink *sink);

/* The work done while reading, as opposed to while recording. */
struct work_stats input_stats(const struct input *input);

void input_release(struct input *input);
