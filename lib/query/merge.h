/*
 * Joins several recordings into one profile. Events of one name and unit become one event, and
 * times move to one clock, so that what happened at the same moment on two hosts lines up.
 */
#pragma once

#include "lib/profile/copier.h"
#include "lib/record/trace_format.h"

struct merged_event {
	uint32_t number; /* the event's index in the merged profile */
	/* The part's tracepoint format if it differs from the merged event's, else NULL. */
	struct trace_format *format;
};

/* A part is one of the recordings that are being merged. */
struct merged_part {
	uint64_t start_ns, end_ns;
	int64_t wall_minus_clock_ns; /* 0 if it is not known */
	uint32_t host;
	size_t held_end; /* the number of samples held when it ended */
};

/*
 * For each recording, call merger_begin(), pass its samples to `input`, and call merger_end().
 * Samples go on to `next` at once, with the timestamps of their own recording's clock. To get them
 * in time order on the common clock instead, have the pipeline after `next` end in `holder`, which
 * buffers them until merger_finish() delivers them.
 */
struct merger {
	struct sample_sink input, holder;
	struct sample_sink *next;
	struct profile *whole;
	const struct profile *part;
	struct table_copier copier;
	VEC(struct merged_event) events; /* by event index in the current part */
	VEC(struct merged_part) parts;
	VEC(struct sample) held;
	struct interner payloads, run_notes;
	field_list fields;
};

void merger_init(struct merger *merger, struct profile *whole, struct sample_sink *next);
void merger_release(struct merger *merger);

void merger_begin(struct merger *merger, const struct profile *part);

/* Adds the part's statistics and notes to the merged profile. Each note is prefixed with `name`,
 * unless that is NULL. */
void merger_end(struct merger *merger, const char *name);

struct error *merger_finish(struct merger *merger, struct sample_sink *sink);
