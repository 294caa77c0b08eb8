/*
 * Limits the overhead of following tail calls.
 *
 * To time a function that ends in a tail call, prof also probes the callee's exits. Those probes
 * fire for the callee's other callers too, and such hits are wasted. Each group of callees may
 * waste 10 ms, plus 2% of the elapsed time. Beyond that the group's probes are removed, and a timed
 * call then ends at its jump to the callee.
 */
#pragma once

#include "lib/analysis/spans/spans.h"

struct callee_budget {
	uint64_t wasted_ns; /* decreases by 2% of the elapsed time */
	uint64_t last_hit_ns;
	const struct event *event;
	bool is_spent;
};

struct tail_calls {
	VEC(struct callee_budget) by_group;
	struct map return_sites; /* the set of the sites that are after a call */
};

void tail_calls_init(struct tail_calls *calls, const code_sites *sites);
void tail_calls_release(struct tail_calls *calls);

/* Takes a hit on a tail callee. Returns whether its event must now be removed. */
bool tail_calls_charge(struct tail_calls *calls, const struct spans *spans,
		       const struct span_hit *hit);

/* If the hit is a tail call whose end has no probe, or has lost it, marks it EXIT_UNFOLLOWED. */
void tail_calls_adjust(const struct tail_calls *calls, const struct spans *spans,
		       const struct address_space *space, struct span_hit *hit);
