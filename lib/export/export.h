/*
 * What every output format is given: the chosen samples, added up by context and, if it asks, one
 * by one. A format is a file that defines a `struct export_format`, and a line in formats.c.
 */
#pragma once

#include "lib/export/otlp/settings.h"
#include "lib/query/aggregate.h"
#include "lib/query/key_value.h"
#include "lib/record/trace_format.h"

/* How stacks are to be shown; lib/export/shape.h applies it. Zeroed means as they are. */
struct export_view {
	const key_list *keys; /* of contexts: frames at the root; of frames: what names a frame */
	bool inverted;
	bool leaves_only;
	double limit; /* in percent; a lighter branch is charged to where it starts */
};

struct timed_sample {
	uint64_t time_ns;
	uint64_t period;
	uint32_t bucket;    /* its context in the aggregate */
	uint32_t arguments; /* a set; a tracepoint's fields only if the format wants arguments */
};

/* It must not move. The tables must not be reset while it holds samples. */
struct export_job {
	struct sample_sink sink;
	const struct export_format *format;
	struct export_view view;
	struct otlp_options otlp; /* settled */
	const struct profile *profile;
	struct symbolizer *symbolizer;
	const char *path;    /* of the output, as the user gave it */
	const char *version; /* prof's */

	struct aggregate aggregate;
	VEC(struct timed_sample) samples; /* in time order; empty unless the format is timed */
	id_vec events;			  /* those to write, at least one */
	string_vec caveats; /* for standard error; a format may show them, and add more */

	VEC(struct trace_format *) trace_formats; /* by event */
	field_list fields;
};

struct export_format {
	const char *name;
	const char *const *suffixes; /* of the file names that mean it; ends with NULL */
	bool timed;		     /* it needs each sample */
	bool one_event;		     /* it cannot keep events apart */
	bool needs_date;	     /* it has no way to say that the wall clock is unknown */
	bool binary;
	bool wants_cpu, wants_arguments;

	/* The caller checks `out` for errors. */
	struct error *(*write)(struct export_job *job, FILE *out);

	/* Instead, for a folder of files. An old one is replaced only if it has no others. */
	struct error *(*write_folder)(struct export_job *job, int folder_fd);
	bool (*is_own_file)(int folder_fd, const char *name);
};

/* Set the members from `format` to `version` first. Then give `sink` the samples. */
void export_init(struct export_job *job);

/* Call after the last sample. It puts them in order, and lists the events that have any. */
void export_settle(struct export_job *job);

void export_release(struct export_job *job);

/* These take the formats from formats.c. export_format_guess() gives NULL if it is not clear. */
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
