/*
 * Makes labels of the fields of a tracepoint's samples. A recording keeps the raw record, so this
 * is done when it is read, and only for the fields that the view needs: pointers and timestamps
 * would otherwise give each sample a bucket of its own.
 */
#pragma once

#include "lib/profile/profile.h"
#include "lib/record/trace_format.h"

struct event_format {
	struct trace_format *format;
	bool is_known;
};

/* Zeroed means empty. */
struct trace_labels {
	VEC(struct event_format) formats; /* by event */
	field_list fields, labels;
};

/*
 * Adds the `wanted` fields, or all if that is NULL, to the sample's labels. A label that it has
 * already wins. The names of all its fields go to `keys`.
 */
void trace_labels_add(struct trace_labels *state, struct profile *profile, const string_vec *wanted,
		      struct sample *sample, struct interner *keys);
void trace_labels_release(struct trace_labels *state);
