/*
 * The flight recorder of --last. It keeps the newest segments of the run, and decides when they are
 * dumped. A dump takes its segments away, so no sample is in two files.
 */
#pragma once

#include "lib/session/rotation/dump.h"

/* Set the first four members. */
struct flight {
	uint64_t last_ns;
	struct series *series;
	struct notifier warnings, remarks;

	segment_list segments;
	const char *cause; /* of the dump that is due, or NULL */
	uint64_t cause_ns; /* what led up to this time must be kept */
	uint64_t due_ns;
	uint64_t quiet_until_ns; /* a trigger's dump waits until then */
	struct dump dump;
	const char *dump_cause;
};

/* Whether the segment that is being written should end. `now_ns` is as far as samples have come. */
bool flight_wants_segment(const struct flight *flight, uint64_t start_ns, uint64_t now_ns,
			  uint64_t size);

/* Takes over a finished segment, and starts a dump if one is due. */
struct error *flight_add_segment(struct flight *flight, struct segment segment);

/* `cause` must outlive the flight recorder. */
void flight_trigger(struct flight *flight, const char *cause, uint64_t time_ns);

/* Asks for a dump up to that time, whatever the rate limit. */
void flight_demand(struct flight *flight, const char *cause, uint64_t time_ns);

/* Reports a dump that has been written. With `waits`, it first waits for one that is running. */
struct error *flight_collect(struct flight *flight, bool waits);

void flight_release(struct flight *flight);
