/*
 * Changes the rate of a counter while the target runs.
 *
 * PERF_EVENT_IOC_PERIOD does not reach the threads that have inherited an event. So the event is
 * closed, and opened again on every living thread. Fork records arrive late, so a thread that turns
 * out to have started before its parent got the new event is given its own as well.
 */
#pragma once

#include "lib/capture/descriptors.h"
#include "lib/capture/target.h"

struct rate_changer {
	struct descriptors *descriptors;
	const struct target *target;
	/* For each living, sampled thread: when the changed channels were opened on it, or 1. */
	struct map threads;
	id_vec changed; /* the numbers of those channels */
};

void rate_changer_start(struct rate_changer *changer);
void rate_changer_release(struct rate_changer *changer);

/* Takes every record. */
void rate_changer_note(struct rate_changer *changer, const struct record *record);

void rate_changer_apply(struct rate_changer *changer, uint32_t channel,
			uint64_t period_or_frequency);
