/* What each hit stands for, after thinning and by its weight. */
#pragma once

#include "lib/event/event.h"
#include "lib/record/record.h"

struct event_periods {
	struct strata strata;
	uint64_t total;
};

/* Zeroed means empty. */
struct periods {
	struct map messages; /* by tid: a struct buffer with what BPF sent for its next hit */
	struct buffer record;
	uint64_t period_from_bpf; /* of the present hit, or 0 */
	VEC(struct event_periods) by_event;
};

void periods_release(struct periods *periods);

/* Keeps a record of the side channel SIDE_HIT_ARGUMENTS. */
void periods_keep_message(struct periods *periods, const struct record *record);

/* Drops the messages that wait, whose hits may have been lost. */
void periods_drop_messages(struct periods *periods);

/* Starts on a hit, and adds to its record the starts of long strings if BPF has sent any. */
void periods_begin_hit(struct periods *periods, const struct event *event, struct record *record);

/*
 * Sets the period of the present hit or sample. `weight` is its argument of that name, or NULL.
 * Returns false if thinning drops it.
 */
bool periods_weigh(struct periods *periods, const struct event *event, const struct record *record,
		   const struct field *weight, const struct notifier *notifier, uint64_t *period);
