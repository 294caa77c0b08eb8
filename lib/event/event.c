#include "lib/event/event.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/event/counter.h"

#include <inttypes.h>

enum {
	SHORTEST_CLOCK_PERIOD_NS = 10000
};

static struct sampling with_defaults(struct sampling own, const struct sampling *common)
{
	if (!own.frequency && !own.period) {
		own.frequency = common->frequency;
		own.period = common->period;
	}
	own.call_graph = own.call_graph ?: common->call_graph ?: CALL_GRAPH_DWARF;
	own.stack_size = own.stack_size ?: common->stack_size ?: LARGEST_STACK_COPY;
	return own;
}

static void limit_rate(struct sampling *sampling, const struct counter *counter,
		       const struct notifier *notifier)
{
	uint64_t highest = io_read_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);

	if (!sampling->period && !sampling->frequency)
		sampling->frequency = DEFAULT_FREQUENCY;
	if (sampling->frequency > highest) {
		notify(notifier,
		       "sampling at %" PRIu64
		       " Hz, the most that kernel.perf_event_max_sample_rate allows",
		       highest);
		sampling->frequency = highest;
	}
	/* The kernel would lengthen it silently, and every sample would weigh too little. */
	if (sampling->period && sampling->period < SHORTEST_CLOCK_PERIOD_NS &&
	    !strcmp(counter->unit, "ns")) {
		notify(notifier, "the period of %s is in nanoseconds; using the shortest, %d",
		       counter->name, SHORTEST_CLOCK_PERIOD_NS);
		sampling->period = SHORTEST_CLOCK_PERIOD_NS;
	}
}

static struct error *unknown_event(const char *name)
{
	struct suggestion near = { .word = name };

	for (const struct counter *c = counters; c->name; c++)
		suggestion_offer(&near, c->name);
	if (near.best)
		return error_new(
			ERROR_USAGE,
			"unknown event '%s'; did you mean '%s'? 'prof list' shows them all", name,
			near.best);
	return error_new(ERROR_USAGE, "unknown event '%s'; 'prof list' shows the events", name);
}

static struct error *check_counter(const struct event_list *list,
				   const struct event_request *request,
				   const struct event_spec *spec, const struct counter *counter)
{
	if (spec->arguments.count || spec->file || spec->filter)
		return error_new(
			ERROR_USAGE,
			"'%s' takes no arguments, @FILE or --filter; those are for markers and tracepoints",
			spec->name);
	if (counter->in_kernel && spec->user_only)
		return error_new(ERROR_USAGE, "'%s' happens only in the kernel; leave out ':u'",
				 spec->name);
	if ((counter->in_kernel || spec->kernel_only) && !list->support.kernel_samples)
		return error_new(
			ERROR_FAILED,
			"'%s' samples the kernel, which kernel.perf_event_paranoid forbids this user; use sudo",
			spec->text);
	if (!counter_is_supported(counter, request->trial))
		return error_new(
			ERROR_FAILED,
			"this machine has no counter for '%s'; use -e cpu-clock, or see 'prof list'",
			spec->name);
	return NULL;
}

static struct error *add_counter(struct event_list *list, const struct event_request *request,
				 const struct event_spec *spec)
{
	struct counter counter;

	if (!counter_find(spec->name, &counter))
		return unknown_event(spec->name);
	TRY(check_counter(list, request, spec, &counter));

	struct event *event = vec_add(&list->events);
	const char *suffix = spec->user_only ? ":u" : spec->kernel_only ? ":k" : "";

	event->name = spec->alias ? xstrdup(spec->alias) : xasprintf("%s%s", spec->name, suffix);
	event->unit = counter.unit;
	event->user_only = spec->user_only || !list->support.kernel_samples;
	event->sampling = with_defaults(spec->sampling, &request->sampling);
	limit_rate(&event->sampling, &counter, &request->notifier);
	vec_add(&event->sources)->attr = (struct perf_event_attr){
		.type = counter.type,
		.config = counter.config,
		.freq = event->sampling.frequency != 0,
		.sample_period = event->sampling.frequency ?: event->sampling.period,
		.exclude_kernel = event->user_only,
		.exclude_user = spec->kernel_only,
		.exclude_hv = 1,
		.exclude_idle = counter.type == PERF_TYPE_SOFTWARE,
		.precise_ip = spec->precision,
	};
	return NULL;
}

static struct error *add_default(struct event_list *list, const struct event_request *request)
{
	/* With two kinds of core, the generic event would count on one kind only. */
	bool is_hybrid = !access("/sys/bus/event_source/devices/cpu_atom", F_OK);
	const struct counter *cycles =
		counter_by_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	char *name =
		!is_hybrid && counter_is_supported(cycles, request->trial) ? "cycles" : "cpu-clock";

	return add_counter(list, request, &(struct event_spec){ .text = name, .name = name });
}

static struct error *check_names_differ(const struct event_list *list)
{
	vec_for(event, &list->events)
		for (const struct event *other = list->events.items; other < event; other++)
			if (!strcmp(event->name, other->name))
				return error_new(
					ERROR_USAGE,
					"the event '%s' is given twice; drop one, or rename it with /name=NAME/",
					event->name);
	return NULL;
}

struct error *event_list_build(struct event_list *list, const struct event_request *given)
{
	struct event_request request = *given;

	request.trial = request.trial ?: perf_try;
	TRY(kernel_support_probe(&list->support, request.trial));
	if (!request.specs->count)
		TRY(add_default(list, &request));
	vec_for(spec, request.specs)
		TRY(add_counter(list, &request, spec));
	return check_names_differ(list);
}

void event_list_release(struct event_list *list)
{
	vec_for(event, &list->events) {
		vec_release(&event->sources);
		free(event->name);
	}
	vec_release(&list->events);
}
