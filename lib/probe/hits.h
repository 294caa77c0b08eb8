/* The hits of probes and tracepoints: their arguments, and the stacks that travel apart. */
#pragma once

#include "lib/event/event.h"
#include "lib/process/space.h"
#include "lib/record/record.h"

/* Zeroed means empty. */
struct hits {
	VEC(struct buffer) stacks; /* by CPU: the last stack record, until its hit comes */
	field_list arguments;
	string_vec texts;
	struct map loops; /* by thread and event: it has just jumped back to a function's entry */
};

void hits_release(struct hits *hits);

/* Keeps a record of ROLE_STACK. */
void hits_keep_stack(struct hits *hits, const struct record *record);

/* The record with the stack of this hit, or NULL if it was lost. Valid until the next is kept. */
const struct record *hits_take_stack(struct hits *hits, const struct record *hit);

/* Voids the stacks that wait, whose hits may have been lost. */
void hits_drop_stacks(struct hits *hits);

/* A marker's arguments, with addresses and mangled names made readable, until the next call. */
const field_list *hits_decode(struct hits *hits, const struct fetch_plan *plan, struct bytes raw,
			      const struct address_space *space);

/* The same for the labels that BPF has stored. */
const field_list *hits_decode_stored(struct hits *hits, const struct fetch_plan *plan, size_t count,
				     struct bytes message, const struct address_space *space);

/* False for a hit that only comes of a loop at the very start of a function. */
bool hits_is_call(struct hits *hits, const struct record *record, const struct site_hit *at);
