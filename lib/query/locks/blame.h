/*
 * Works out who held a lock while others waited for it.
 *
 * Nothing is recorded when a lock is taken. But while a lock has waiters, its holder must wake one
 * as it lets go, and that wake-up is a sample. So the time between two wake-ups on a lock belongs
 * to the task that made the second, and each wait is cut at the wake-ups that it spans.
 *
 * The result is samples of two events. Both have the waiter's thread and labels, so that filters
 * choose waiters, and the holder's labels with HOLDER_PREFIX. PROFILE_LOCK_HOLDER has the stack
 * that released the lock. PROFILE_LOCK_HELD has the stacks at which the holder was sampled
 * meanwhile. Time whose holder is not known gives no sample.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/profile/waits.h"

#define HOLDER_PREFIX "holder."
#define LOCK_ADDRESS_LABEL "lock-address"

/* The caller sets the first three members, and zeroes the rest. */
struct lock_blame {
	struct profile *profile;
	struct sample_sink *next; /* takes the derived samples */
	bool wants_activity;	  /* samples of PROFILE_LOCK_HELD too */

	uint32_t generation;
	uint64_t swept_ns;
	struct map locks; /* by process and address */
	struct map tasks;
	struct map joined_labels, holder_labels; /* caches of label sets */
	field_list fields;
};

/* Takes each sample in time order. A wait for a lock gets the label LOCK_ADDRESS_LABEL. */
struct error *lock_blame_take(struct lock_blame *blame, struct sample *sample);

/* Forgets all samples, as before those of another recording. */
void lock_blame_reset(struct lock_blame *blame);
