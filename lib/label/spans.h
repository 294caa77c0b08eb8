/*
 * Labels from markers. An opening hit gives its named arguments to its thread, until the next one
 * or a closing hit. Where hits may have been lost, the labels are unknown rather than stale.
 */
#pragma once

#include "lib/base/field.h"
#include "lib/base/map.h"
#include "lib/event/event.h"
#include "lib/record/record.h"

/* Zeroed means empty. */
struct spans {
	struct map threads;    /* by tid */
	uint32_t count;	       /* of spans and label setters; the caller sets it */
	uint64_t gap_until_ns; /* the end of the last stretch in which hits may have been lost */
};

void spans_release(struct spans *spans);

/* A hit of an event that opens or closes, with the labels that it gives. They are copied. */
void spans_hit(struct spans *spans, const struct record *record, const struct event *event,
	       const struct field *labels, size_t count);

/* Follows forks, execs, exits and gaps. */
void spans_apply(struct spans *spans, const struct record *record);

/* Appends a thread's labels, borrowed until the next change. False if some are unknown. */
bool spans_read(const struct spans *spans, uint32_t tid, field_list *out);
