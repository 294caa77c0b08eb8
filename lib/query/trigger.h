/* The conditions of record --trigger, which are tested on each sample as it is recorded. */
#pragma once

#include "lib/query/condition.h"
#include "lib/query/frames.h"
#include "lib/query/trace_labels.h"

/* Zeroed means empty. */
struct triggers {
	condition_list conditions;
	string_vec events; /* any sample of these is a trigger */

	struct profile *profile;
	VEC(const char *) by_event; /* the entry of `events` that names it, or NULL */
	struct symbolizer symbolizer;
	struct frame_filter frames;
	struct trace_labels trace_labels;
	string_vec fields;
	struct interner field_names;
	uint32_t generation;
};

/* `text` is a condition as for --where, or the name of an event. */
struct error *triggers_add(struct triggers *triggers, const char *text);

/* Fails if the profile lacks an event that a trigger needs. */
struct error *triggers_start(struct triggers *triggers, struct profile *profile,
			     struct object_store *objects);

/* The text of the first trigger that holds for the sample, or NULL. */
const char *triggers_test(struct triggers *triggers, const struct sample *sample);

void triggers_release(struct triggers *triggers);
