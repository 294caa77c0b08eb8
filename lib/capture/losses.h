/*
 * What the kernel could not deliver. Its LOST records do not say which event lost, and the last
 * losses are never announced, so the count of each descriptor is read instead. For a timer that
 * count may also hold ticks that the kernel skipped because a sample outlasted its period. No ring
 * is to blame for those, so they are told apart.
 */
#pragma once

#include "lib/capture/descriptors.h"

struct event_losses {
	uint64_t lost;	   /* for want of room in a ring */
	uint64_t skipped;  /* ticks of a timer at which no sample was taken */
	uint64_t received; /* samples that came */
};

struct capture_losses {
	VEC(struct event_losses) events;
	uint64_t sideband;
	uint64_t throttles;

	/* The rest is private to lib/capture. */
	bool descriptors_count; /* as from Linux 6.0 */
	bool is_stale;
	uint64_t announced; /* for the rings that timers write to */
};

void losses_init(struct capture_losses *losses, const struct event_list *events);
void losses_release(struct capture_losses *losses);

/* Takes every record. */
void losses_note(struct capture_losses *losses, const struct descriptors *d,
		 const struct record *record);

/* Brings the counts up to date. They are exact `at_end`, once the last record has been noted. */
void losses_update(struct capture_losses *losses, struct descriptors *d, bool at_end);
