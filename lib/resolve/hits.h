/* The hits of markers and tracepoints: their arguments, and the stacks that travel apart. */
#pragma once

#include "lib/event/event.h"
#include "lib/process/space.h"
#include "lib/record/record.h"

/* Zeroed means empty. */
struct hits {
	VEC(struct buffer)
	stacks; /* by CPU: a copy of the last stack record, until its hit comes */
	field_list arguments;
	string_vec texts;
};

void hits_release(struct hits *hits);

/* Keeps a record of ROLE_STACK. */
void hits_keep_stack(struct hits *hits, const struct record *record);

/* The record with the stack of this hit, or NULL if it was lost. Valid until the next is kept. */
const struct record *hits_take_stack(struct hits *hits, const struct record *hit);

/* Voids the stacks that wait, whose hits may have been lost. */
void hits_drop_stacks(struct hits *hits);

/* A marker's arguments, with addresses and mangled names made readable. Valid until the next call.
 */
const field_list *hits_decode(struct hits *hits, const struct fetch_plan *plan, struct bytes raw,
			      const struct space *space);
