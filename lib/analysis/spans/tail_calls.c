#include "lib/analysis/spans/tail_calls.h"

#include "lib/base/units.h"

#define BURST_NS (10 * NS_PER_MS)

enum {
	ALLOWED_PERCENT = 2
};

bool tail_calls_charge(struct tail_calls *calls, const struct spans *spans,
		       const struct span_hit *hit)
{
	struct callee_budget *budget = vec_at(&calls->by_group, hit->event->callee_group);
	uint64_t now_ns = hit->record->time_ns;

	if (budget->is_spent || spans_has_call(spans, hit))
		return false;

	uint64_t paid_ns = (now_ns - MIN(now_ns, budget->last_hit_ns)) / 100 * ALLOWED_PERCENT;
	budget->wasted_ns += hit->cost_ns - MIN(budget->wasted_ns, paid_ns);
	budget->last_hit_ns = now_ns;
	budget->event = hit->event;
	budget->is_spent = budget->wasted_ns > BURST_NS;
	return budget->is_spent;
}

void tail_calls_adjust(const struct tail_calls *calls, const struct spans *spans,
		       struct span_hit *hit)
{
	if (hit->at.exit != EXIT_TAIL_CALL || hit->at.site->callee_group >= calls->by_group.count)
		return;

	const struct event *callee = calls->by_group.items[hit->at.site->callee_group].event;
	if (callee && spans_is_removed(spans, callee))
		hit->at.exit = EXIT_UNFOLLOWED;
}
