/*
 * Bounds what the probes on tail callees cost those callees' other callers.
 *
 * A hit there that ends no call of ours is wasted. Each group of callees may waste 10 ms, and 2% of
 * a CPU from then on. Beyond that its probes are removed, and a timed call ends at its jump there.
 */
#pragma once

#include "lib/analysis/spans/spans.h"

struct callee_budget {
	uint64_t wasted_ns; /* less what the passing of time has paid off */
	uint64_t last_hit_ns;
	const struct event *event;
	bool is_spent;
};

/* Zeroed means empty. */
struct tail_calls {
	VEC(struct callee_budget) by_group;
};

/* Takes a hit on a tail callee. Returns whether its event must now be removed. */
bool tail_calls_charge(struct tail_calls *calls, const struct spans *spans,
		       const struct span_hit *hit);

/* Makes a jump to a callee whose probes have been removed an exit that is not followed. */
void tail_calls_adjust(const struct tail_calls *calls, const struct spans *spans,
		       struct span_hit *hit);
