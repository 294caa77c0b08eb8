#include "cmd/print/rate.h"

bool event_counts_hits(const struct profile_event *event)
{
	return !event->sampling.frequency && event->sampling.period <= 1 &&
	       event->unit != UNIT_NS && !profile_event_is_weighed(event);
}

struct short_text format_rate(uint64_t count, uint64_t duration_ns)
{
	double rate = duration_ns ? (double)count * NS_PER_S / (double)duration_ns : 0;
	struct short_text text = format_count((uint64_t)MIN(rate + 0.5, 1e18));

	if (rate > 0 && rate < 100)
		snprintf(text.text, sizeof(text.text), "%.*f", rate < 1 ? 2 : 1, rate);
	return text;
}
