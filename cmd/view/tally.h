/* The part of a tally for one span event, or for waits, worked out and ready for any printer. */
#pragma once

#include "lib/query/latency.h"
#include "lib/query/section.h"

/* Every span has this label, which tells apart the functions that one pattern matches. */
#define TALLY_KEYS "label:span"

/* It points into itself, so it must not be moved or copied. */
struct tally {
	struct view_settings view; /* a shallow copy, with its own `keys` if none were given */
	bool is_of_waits;
	key_list default_keys;
	struct section section;
	struct latencies latencies;
	struct span_cost cost; /* of the probes, over the whole run */
};

/* `exact` is as for latencies_init(). */
void tally_init(struct tally *tally, struct section_request request, const timing_list *exact);
void tally_release(struct tally *tally);
