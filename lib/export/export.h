/*
 * An export job holds what every output format needs: the selected samples aggregated by context
 * and, if the format is `timed`, also one by one. To add a format, write a file that defines a
 * `struct export_format`, and list it in formats.h and formats.c.
 */
#pragma once

#include "lib/export/otlp/settings.h"
#include "lib/query/selection.h"
#include "lib/record/trace_format.h"

/* How stacks are to be shown; lib/export/shape.h applies it. Zeroed means as they are. */
struct export_view {
	const key_list *keys;	   /* context keys become root frames; frame keys name the frames */
	enum frames_choice frames; /* SHOW_DEFAULT if the samples have just the frames to show */
	bool inverted;
	bool leaves_only;
	double limit; /* in percent; a lighter branch is cut off, and its cost goes to its parent */
};

struct timed_sample {
	uint64_t time_ns;
	uint64_t period;
	uint32_t bucket;    /* its context in the aggregate */
	uint32_t arguments; /* a set; a tracepoint's fields only if the format wants arguments */
};

/* The job must not move, and the tables must not be reset while it holds samples. */
struct export_job {
	struct sample_sink sink;
	const struct export_format *format;
	struct export_view view;
	struct otlp_options otlp; /* after otlp_options_settle() */
	const struct profile *profile;
	const struct selection_rules *rules; /* that chose the samples; NULL in a live run */
	struct symbolizer *symbolizer;
	const char *path;    /* of the output, as the user gave it */
	const char *version; /* prof's */

	struct aggregate aggregate;
	VEC(struct timed_sample) samples; /* in time order; empty unless the format is timed */
	VEC(double) objects; /* by bucket: the blocks that the heap's samples stand for */
	id_vec events;	     /* indexes of the events to write; at least one */
	string_vec caveats;  /* for standard error; a format may show them, and add more */

	VEC(struct trace_format *) trace_formats; /* by event */
	field_list fields;
};

struct export_format {
	const char *name;
	const char *const *suffixes; /* file name endings that select it; ends with NULL */
	bool timed;		     /* it needs each sample */
	bool one_event;		     /* it cannot keep events apart */
	bool needs_date;	     /* it needs the recording's wall-clock start time */
	bool binary;
	bool wants_cpu, wants_arguments;

	/* The caller checks `out` for errors. */
	struct error *(*write)(struct export_job *job, FILE *out);

	/*
	 * A format that writes a folder has these two instead of `write`. An existing folder is
	 * replaced only if `is_own_file` accepts every file in it.
	 */
	struct error *(*write_folder)(struct export_job *job, int folder_fd);
	bool (*is_own_file)(int folder_fd, const char *name);
};

/*
 * Completes a job whose settings, the members from `format` to `version`, are already set. Then
 * pass the samples to its `sink`.
 */
void export_init(struct export_job *job);

/* Call it after the last sample. Sorts the samples by time, and lists the events that have any. */
void export_settle(struct export_job *job);

void export_release(struct export_job *job);

/* These find a format by its name, or by a path's suffix (NULL if none matches); see formats.c. */
struct error *export_format_find(const char *name, const struct export_format **out);
const struct export_format *export_format_guess(const char *path);

static inline uint64_t export_duration_ns(const struct export_job *job)
{
	return job->profile->end_ns - MIN(job->profile->start_ns, job->profile->end_ns);
}

static inline bool event_is_time(const struct profile_event *event)
{
	return event->unit == UNIT_NS;
}

static inline const struct sample_context *export_context(const struct export_job *job,
							  uint32_t bucket)
{
	return aggregate_context(&job->aggregate, bucket);
}

static inline const struct profile_event *export_event(const struct export_job *job, uint32_t event)
{
	return &job->profile->events.items[event];
}
