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
	/*
	 * By tid, for each living, sampled thread: the time at which the changed channels were
	 * reopened on it, or 1 if it has inherited them or none has changed.
	 */
	struct map threads;
	id_vec changed; /* the numbers of the changed channels */
};

/* Call it once the descriptors are open on the target. */
void rate_changer_init(struct rate_changer *changer, struct descriptors *descriptors,
		       const struct target *target);
void rate_changer_release(struct rate_changer *changer);

/* Takes every record. */
void rate_changer_note(struct rate_changer *changer, const struct record *record);

void rate_changer_apply(struct rate_changer *changer, uint32_t channel,
			uint64_t period_or_frequency);
