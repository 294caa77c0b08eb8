/*
 * Thinning keeps only some hits of an event that has a period or a frequency. Keeping exactly every
 * Nth hit would be biased if several sites fire in a fixed cycle, so the choice is randomised. This
 * file decides whether the kernel, BPF or the recorder makes it.
 *
 * BPF thins uprobes, where it is available. It cannot thin a kernel tracepoint, as that would hide
 * the hits from other tools too. For tracepoints, page faults and watchpoints, the kernel's
 * sample_period is a prime just below the requested period, which no shorter cycle divides, and the
 * recorder drops a few of those samples at random. For a short period or a weight, the kernel
 * records every hit and the recorder does all the thinning.
 */
#include "lib/event/builder.h"

#include "lib/base/units.h"

enum {
	SMALLEST_KERNEL_PERIOD = 11
};

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

uint64_t event_kernel_period(const struct event *event)
{
	if (event->thinning == THINNED_BY_KERNEL)
		return event->sampling.frequency ?: event->sampling.period;
	if (event->thinning == THINNED_BY_BPF || event->weight ||
	    event->sampling.period < SMALLEST_KERNEL_PERIOD)
		return 1;

	uint64_t period = MIN(event->sampling.period, UINT32_MAX);
	while (!is_prime(period))
		period--;
	return period;
}

struct strata_rate event_strata_rate(const struct event *event)
{
	uint64_t frequency = event->sampling.frequency;
	uint64_t interval = frequency ? NS_PER_S / frequency : event->sampling.period;

	return (struct strata_rate){ MAX(MIN(interval, STRATA_MAX - 1), 1), frequency != 0,
				     event->weight != 0 };
}

void event_builder_choose_thinning(struct event_builder *b, struct event *event)
{
	if (event->sampling.period == 1)
		return;
	/*
	 * The kernel applies --filter after BPF, so BPF would count hits that the filter rejects.
	 */
	if (event_is_uprobe(event) && !event->filter &&
	    b->request.can_thin_with_bpf(b->request.context))
		event->thinning = THINNED_BY_BPF;
	/* With a frequency, the kernel keeps adjusting its period, so it cannot follow a cycle. */
	else if (event->sampling.period || event->weight)
		event->thinning = THINNED_BY_RECORDER;
}

void event_set_rate(const struct event *event, struct perf_event_attr *attr)
{
	attr->freq = event->thinning == THINNED_BY_KERNEL && event->sampling.frequency;
	attr->sample_period = event_kernel_period(event);
}
