/*
 * Joins several recordings into one profile. Events of one name and unit become one event, and
 * times move to one clock, so that what happened at the same moment on two hosts lines up.
 */
#pragma once

#include "lib/profile/copier.h"
#include "lib/record/trace_format.h"

struct merged_event {
	uint32_t number;	     /* in the whole */
	struct trace_format *format; /* the part's own, if its records are laid out differently */
};

struct merged_part {
	uint64_t start_ns, end_ns;
	int64_t wall_minus_clock_ns; /* 0 if it is not known */
	uint32_t host;
	size_t held_end; /* the number of samples held when it ended */
};

/*
 * For each recording, call merger_begin(), give `input` its samples, and call merger_end(). They
 * go to `next` at once, with the times of their own clock. To have them in time order on the
 * common clock, let `next` lead to `holder`, and merger_finish() will deliver them.
 */
struct merger {
	struct sample_sink input, holder;
	struct sample_sink *next;
	struct profile *whole;
	const struct profile *part;
	struct table_copier copier;
	VEC(struct merged_event) events; /* by the part's numbers */
	VEC(struct merged_part) parts;
	VEC(struct sample) held;
	struct interner payloads;
	field_list fields;
};

void merger_init(struct merger *merger, struct profile *whole, struct sample_sink *next);
void merger_release(struct merger *merger);

void merger_begin(struct merger *merger, const struct profile *part);

/* `name` goes in front of the part's notes. */
void merger_end(struct merger *merger, const char *name);

struct error *merger_finish(struct merger *merger, struct sample_sink *sink);
