#include "lib/profile/audit.h"

#include <math.h>

#define WARN_ABOVE_PERCENT 10.0

/* Overhead or unsampled time below this gets no warning, however large its share. */
#define NOTABLE_NS (50 * NS_PER_MS)

double slowdown_percent(uint64_t cost_ns, uint64_t cpu_ns)
{
	if (cost_ns >= cpu_ns)
		return cost_ns ? MAX_SLOWDOWN_PERCENT : 0;
	return MIN(percent_of(cost_ns, cpu_ns - cost_ns), MAX_SLOWDOWN_PERCENT);
}

struct short_text format_slowdown(const struct overhead *overhead)
{
	double percent = slowdown_percent(overhead->cost_ns, overhead->cpu_ns);
	struct short_text out = { "" };

	if (!overhead->cost_ns || !overhead->cpu_ns)
		return out;
	snprintf(out.text, sizeof(out.text), "%s %.*f%%",
		 percent >= MAX_SLOWDOWN_PERCENT ? "over"
		 : percent < 0.1		 ? "under"
						 : "about",
		 percent < 9.95, MAX(percent, 0.1));
	return out;
}

char *overhead_warning(const struct overhead *overhead)
{
	if (!overhead->cpu_ns || overhead->cost_ns < NOTABLE_NS ||
	    slowdown_percent(overhead->cost_ns, overhead->cpu_ns) <= WARN_ABOVE_PERCENT)
		return NULL;
	return xasprintf("prof slows the target by %s%s%s", format_slowdown(overhead).text,
			 overhead->advice ? ", " : "", overhead->advice ?: "");
}

/*
 * Whether more time is unsampled than sampling error explains (two standard deviations). A thread
 * that runs in bursts shorter than the period is hit by the timer only at random, so the sampled
 * total varies from run to run.
 */
static bool is_beyond_chance(const struct profile_event *event)
{
	double period_ns = event->sampling.frequency
				   ? (double)NS_PER_S / (double)event->sampling.frequency
			   : event->unit == UNIT_NS ? (double)event->sampling.period
						    : 0;

	return (double)event->coverage.unsampled_ns >
	       2 * sqrt((double)event->coverage.cpu_ns * period_ns);
}

static const char *explain_causes(uint32_t causes)
{
	if ((causes & UNSAMPLED_SHORT_TASKS) && (causes & UNSAMPLED_KERNEL))
		return "because this user may not sample the kernel, and threads or processes ended within a sampling period; record with sudo and --per-cpu-timers";
	if (causes & UNSAMPLED_SHORT_TASKS)
		return "because threads or processes ended within a sampling period; record as root with --per-cpu-timers";
	if (causes & UNSAMPLED_KERNEL)
		return "because this user may not sample the kernel; record with sudo";
	return "for an unknown reason; possible causes are threads that run for only microseconds at a time, and a busy hypervisor; try --per-cpu-timers as root, or -e cycles";
}

char *coverage_warning(const struct profile_event *event)
{
	const struct coverage *c = &event->coverage;

	/*
	 * No warning if the only causes are lost samples, which have their own warning, or a :u or
	 * :k modifier, which the user chose.
	 */
	if (c->unsampled_ns < NOTABLE_NS ||
	    percent_of(c->unsampled_ns, c->cpu_ns) <= WARN_ABOVE_PERCENT ||
	    !is_beyond_chance(event) ||
	    (c->causes && !(c->causes & (UNSAMPLED_SHORT_TASKS | UNSAMPLED_KERNEL))))
		return NULL;
	return xasprintf("%s of the target's CPU time (%s of %s) is in no sample of %s, %s",
			 format_share(c->unsampled_ns, c->cpu_ns).text,
			 format_duration(c->unsampled_ns).text, format_duration(c->cpu_ns).text,
			 event->name, explain_causes(c->causes));
}

void audit_warnings(string_vec *out, const struct profile *profile)
{
	char *warning = overhead_warning(&profile->overhead);

	if (warning)
		vec_push(out, warning);
	vec_for(event, &profile->events)
		if ((warning = coverage_warning(event)))
			vec_push(out, warning);
}

void overhead_add(struct overhead *sum, const struct overhead *more)
{
	if (more->advice && more->cost_ns > sum->cost_ns) {
		free(sum->advice);
		sum->advice = xstrdup(more->advice);
	}
	sum->cpu_ns += more->cpu_ns;
	sum->cost_ns += more->cost_ns;
}

void coverage_add(struct coverage *sum, const struct coverage *more)
{
	sum->cpu_ns += more->cpu_ns;
	sum->unsampled_ns += more->unsampled_ns;
	sum->causes |= more->causes;
}
