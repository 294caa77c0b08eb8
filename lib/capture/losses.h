/*
 * Counts the records that the kernel could not deliver.
 *
 * PERF_RECORD_LOST does not say which event lost records, and none is written for the last losses
 * of a run. So each descriptor's PERF_FORMAT_LOST count is read instead. For a timer, that count
 * may include ticks that the kernel skipped because a sample took longer than the period. A larger
 * ring would not help with those, so they are counted separately.
 */
#pragma once

#include "lib/capture/descriptors.h"

struct event_losses {
	uint64_t lost;	     /* because a ring was full */
	uint64_t skipped;    /* ticks of a timer at which no sample was taken */
	uint64_t received;   /* samples that arrived */
	uint64_t running_ns; /* how long a hardware event had a counter; set at the end */
};

struct capture_losses {
	VEC(struct event_losses) events;
	uint64_t sideband;
	uint64_t throttles;
	uint64_t target_ns; /* the CPU time with which `running_ns` compares */

	/* The rest is private to lib/capture. */
	bool descriptors_count; /* PERF_FORMAT_LOST works: Linux 6.0 and later */
	bool is_stale;
	uint64_t reported; /* the sum of PERF_RECORD_LOST for RING_SAMPLES */
};

void losses_init(struct capture_losses *losses, const struct event_list *events);
void losses_release(struct capture_losses *losses);

/* Takes every record. */
void losses_note(struct capture_losses *losses, const struct descriptors *d,
		 const struct record *record);

/* Brings the counts up to date. They are exact `at_end`, once the last record has been noted. */
void losses_update(struct capture_losses *losses, struct descriptors *d, bool at_end);
