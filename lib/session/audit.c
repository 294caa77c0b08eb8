#include "lib/session/audit.h"

#include "lib/profile/audit.h"

/* --max-overhead is checked over a window of the target's CPU time between these lengths. */
#define SHORTEST_WINDOW_NS (50 * NS_PER_MS)
#define LONGEST_WINDOW_NS NS_PER_S

#define LOAD_WINDOW_NS (100 * NS_PER_MS)

enum {
	LOWEST_FREQUENCY = 10,
	LARGE_BACKLOG = 96 << 20, /* at 256 MB, samples lose their stacks */
};

void audit_release(struct audit *a)
{
	vec_release(&a->base.events);
}

static bool stands_for_cpu_time(const struct event *event)
{
	const struct perf_event_attr *attr = &event->kernel_events.items[0].attr;

	return event->kind == EVENT_COUNTER &&
	       (event->unit == UNIT_NS ||
		(attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES));
}

/*
 * The CPU time that an event's samples cover. For a clock, that is the sum of their periods. For
 * cycles, it is `cpu_ns` scaled by the samples' share of the counter's total.
 */
static uint64_t sampled_ns(const struct event *event, const struct event_measurement *m,
			   uint64_t cpu_ns)
{
	if (event->unit == UNIT_NS)
		return m->period;

	uint64_t ns = (uint64_t)((double)cpu_ns * MIN(percent_of(m->period, m->count), 100) / 100);
	/*
	 * With exclude_kernel, the counter's total omits kernel time too, so bound the time by the
	 * number of samples at the known frequency.
	 */
	if (event->user_only && event->sampling.frequency)
		ns = MIN(ns, m->samples * (NS_PER_S / event->sampling.frequency));
	return ns;
}

static struct coverage coverage_of(const struct audit *a, const struct measurement *m, size_t index,
				   uint64_t cpu_ns)
{
	const struct event *event = &a->events->events.items[index];
	const struct event_measurement *own = &m->events.items[index];
	const struct profile_event *shown = &a->profile->events.items[index];
	uint64_t sampled = sampled_ns(event, own, cpu_ns);
	uint64_t period_ns = own->samples		 ? sampled / own->samples
			     : event->sampling.frequency ? NS_PER_S / event->sampling.frequency
							 : event->sampling.period;
	struct coverage c = { cpu_ns, cpu_ns - MIN(cpu_ns, sampled), 0 };

	/* Each thread exits part-way through a period, on the timer of each CPU that it ran on. */
	if (a->has_task_timers && m->exits * period_ns >= c.unsampled_ns / 4)
		c.causes |= UNSAMPLED_SHORT_TASKS;
	if (!a->events->support.kernel_samples)
		c.causes |= UNSAMPLED_KERNEL;
	else if (event->user_only || event->kernel_events.items[0].attr.exclude_user)
		c.causes = UNSAMPLED_EXCLUDED;
	uint64_t lost_ns = (shown->lost + shown->skipped) * period_ns;
	if (a->profile->throttles || lost_ns >= c.unsampled_ns / (c.causes ? 2 : 8))
		c.causes = UNSAMPLED_LOST;
	return c;
}

/*
 * The cost since `base`, or since the start if that is NULL, of `event`, or of all events if that
 * is NULL. An event of a span is charged for all of that span's events.
 */
static uint64_t cost_since(const struct audit *a, const struct measurement *m,
			   const struct measurement *base, const struct event *event)
{
	uint64_t cost_ns = 0;

	for (size_t i = 0; i < m->events.count; i++) {
		const struct event *other = &a->events->events.items[i];
		uint64_t now_ns = m->events.items[i].cost_ns;

		if (!event || other == event || (event->span && other->span == event->span))
			cost_ns += now_ns - MIN(now_ns, base ? base->events.items[i].cost_ns : 0);
	}
	return cost_ns;
}

/*
 * Returns the costliest event, or NULL if none has cost anything. With a `base`, events that have
 * been removed are skipped.
 */
static struct event *costliest(const struct audit *a, const struct measurement *m,
			       const struct measurement *base)
{
	struct event *worst = NULL;
	uint64_t worst_ns = 0;

	vec_for(event, &a->events->events) {
		uint64_t cost_ns = cost_since(a, m, base, event);

		if (cost_ns > worst_ns && !(base && capture_has_removed(a->capture, event))) {
			worst = event;
			worst_ns = cost_ns;
		}
	}
	return worst;
}

static const char *cheaper_way(const struct event *event, const struct event_measurement *m)
{
	if (m->switches_ns > m->cost_ns / 2)
		return "its timer is restarted at each of many context switches, so use -F 49, or --per-cpu-timers";
	if (m->attached_ns > m->cost_ns / 2)
		return "most of that is reading the interpreter's frames, so take fewer samples, or use --no-managed-frames";
	if (event->kind == EVENT_COUNTER)
		return event->sampling.frequency ? "lower -F" : "raise -c";
	if (event->kind == EVENT_OFF_CPU)
		return "use --call-graph fp, or record fewer threads with -t";
	if (event->analysis == ANALYSIS_HEAP)
		return event->has_own_program
			       ? "'man prof-heap' says which targets are cheap to sample"
			       : "give --heap more BYTES, or if the allocator takes the samples, make it take fewer";
	if (event->analysis == ANALYSIS_GOROUTINES)
		return "leave out --goroutines, or record for a shorter time";
	if (event->use == USE_SET_LABEL)
		return "use --var-label, which costs nothing between samples, if a variable holds the value";
	if (event->span)
		return "time something that happens less often, or sample the CPU instead";
	if (event->sampling.period == 1 && event->sampling.call_graph == CALL_GRAPH_DWARF &&
	    !event->filter)
		return "take fewer stacks with /period=100/, or choose an event that happens less often";
	return "choose an event that happens less often, or sample the CPU instead";
}

static void publish(struct audit *a, const struct measurement *m, uint64_t cpu_ns)
{
	struct overhead *overhead = &a->profile->overhead;
	const struct event *worst = costliest(a, m, NULL);

	for (size_t i = 0; i < a->events->sampled; i++)
		if (stands_for_cpu_time(&a->events->events.items[i]))
			a->profile->events.items[i].coverage = coverage_of(a, m, i, cpu_ns);
	free(overhead->advice);
	*overhead = (struct overhead){
		cpu_ns, cost_since(a, m, NULL, NULL),
		worst ? xasprintf("mostly with %s; %s%s", worst->name,
				  cheaper_way(worst,
					      &m->events.items[worst - a->events->events.items]),
				  a->max_overhead_percent > 0 ? ""
							      : "; --max-overhead sets a limit")
		      : NULL
	};
	a->published_ns = m->time_ns;
}

/*
 * Returns a description of the change, which the caller frees, or NULL if the rate is at its
 * minimum.
 */
static char *lower_rate(struct audit *a, struct event *event, double factor)
{
	struct sampling *rate = &event->sampling;

	if (rate->frequency && rate->frequency <= LOWEST_FREQUENCY)
		return NULL;
	if (rate->frequency)
		rate->frequency =
			MAX((uint64_t)((double)rate->frequency * factor), LOWEST_FREQUENCY);
	else
		rate->period = (uint64_t)MIN((double)rate->period / factor + 1, 1e15);
	capture_change_rate(a->capture, event);
	return rate->frequency ? xasprintf("lowered the rate of %s to %s Hz", event->name,
					   format_count(rate->frequency).text)
			       : xasprintf("raised the period of %s to %s", event->name,
					   format_count(rate->period).text);
}

static char *remove_event(struct audit *a, const struct event *worst)
{
	vec_for(event, &a->events->events)
		if (event == worst || (worst->span && event->span == worst->span) ||
		    (worst->analysis && event->analysis == worst->analysis))
			capture_remove_event(a->capture, event);
	return xasprintf("removed %s, which has no %s after that", worst->name,
			 worst->use == USE_SET_LABEL ? "labels" : "samples");
}

/* Returns whether the limit was exceeded. */
static bool enforce_limit(struct audit *a, const struct measurement *m, uint64_t cpu_ns)
{
	uint64_t cost_ns = cost_since(a, m, &a->base, NULL);
	struct event *worst = costliest(a, m, &a->base);

	if (!worst || slowdown_percent(cost_ns, cpu_ns) <= a->max_overhead_percent ||
	    (a->limits_quietly && worst->kind != EVENT_COUNTER))
		return false;

	/*
	 * Target 80% of the limit. This event gets what the other events leave of that, but at
	 * least a quarter.
	 */
	double own_ns = (double)cost_since(a, m, &a->base, worst);
	double allowed_ns = 0.8 * a->max_overhead_percent / 100 *
			    (double)MAX(cpu_ns - MIN(cpu_ns, cost_ns), cpu_ns / 5);
	double factor = MAX(allowed_ns - ((double)cost_ns - own_ns), allowed_ns / 4) / own_ns;
	SCOPED(drop_memory)
	char *action = worst->kind == EVENT_COUNTER ? lower_rate(a, worst, MIN(factor, 0.9))
						    : remove_event(a, worst);

	if (a->limits_quietly)
		return true;
	a->has_given_up = !action;
	notify(&a->notes, "after %s the overhead was %s, so --max-overhead %g%% %s",
	       format_duration(clock_now_ns() - a->profile->start_ns).text,
	       format_slowdown(&(struct overhead){ cpu_ns, cost_ns, NULL }).text,
	       a->max_overhead_percent,
	       action ?: "cannot be kept, as the rate is as low as it goes");
	return true;
}

static void keep_within_limit(struct audit *a, const struct measurement *m)
{
	uint64_t cpu_ns = m->cpu_ns - MIN(m->cpu_ns, a->base.cpu_ns);

	vec_at(&a->base.events, m->events.count - 1);
	bool is_base_stale = a->base.time_ns < a->base_after_ns;

	if (!is_base_stale && cpu_ns >= SHORTEST_WINDOW_NS && enforce_limit(a, m, cpu_ns))
		a->base_after_ns = clock_now_ns();
	else if (is_base_stale || cpu_ns >= LONGEST_WINDOW_NS)
		measurement_copy(&a->base, m);
}

/*
 * Lowers default rates to 70% of what is being handled, if the backlog is large and growing
 * although this thread has been busy. A recorder that was stopped, or waited for its output, is no
 * sign of too many samples.
 */
static void keep_up(struct audit *a)
{
	uint64_t now_ns = clock_now_ns(), elapsed_ns = now_ns - a->load.time_ns;

	if (elapsed_ns < LOAD_WINDOW_NS)
		return;

	struct load before = a->load;

	a->load = (struct load){ now_ns, clock_thread_cpu_ns(), capture_time_ns(a->capture),
				 capture_backlog(a->capture) };
	if (a->load.backlog < MAX((size_t)LARGE_BACKLOG, before.backlog + 1) || !before.time_ns ||
	    a->load.cpu_ns - before.cpu_ns < elapsed_ns / 2 || before.reached_ns < a->lowered_ns)
		return;

	double pace = (double)(a->load.reached_ns - before.reached_ns) / (double)elapsed_ns;

	a->lowered_ns = now_ns;
	vec_for(event, &a->events->events) {
		SCOPED(drop_memory)
		char *action = event->has_default_rate
				       ? lower_rate(a, event, MIN(MAX(0.7 * pace, 0.05), 0.7))
				       : NULL;

		if (action)
			notify(&a->notes,
			       "after %s samples came faster than prof could unwind them, so it %s; -F sets a fixed rate",
			       format_duration(now_ns - a->profile->start_ns).text, action);
	}
}

void audit_update(struct audit *a)
{
	const struct measurement *m = capture_measure(a->capture);

	if (capture_has_targets(a->capture))
		keep_up(a);
	if (m->time_ns == a->published_ns || !capture_has_targets(a->capture))
		return;
	if (m->time_ns - a->calibrated_ns >=
	    MIN(m->time_ns - a->profile->start_ns, 4 * NS_PER_S) / 4) {
		probe_costs_measure(a->probe_costs);
		a->calibrated_ns = m->time_ns;
	}
	publish(a, m, m->cpu_ns);
	if (a->max_overhead_percent > 0 && !a->has_given_up) {
		keep_within_limit(a, m);
		return;
	}

	SCOPED(drop_memory)
	char *warning = a->has_warned ? NULL : overhead_warning(&a->profile->overhead);
	if (warning) {
		notify(&a->warnings, "%s", warning);
		a->has_warned = true;
	}
}

void audit_finish(struct audit *a, uint64_t command_cpu_ns)
{
	const struct measurement *m = capture_measure(a->capture);

	/*
	 * Each total can fall short: a task's events stop before its exit is complete, and wait4()
	 * omits children that were not reaped.
	 */
	publish(a, m, MAX(m->cpu_ns, command_cpu_ns));
}
