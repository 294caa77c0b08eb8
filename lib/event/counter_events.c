/* Turns the spec of a software or hardware counter into an event that this machine can open. */
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/event/builder.h"
#include "lib/event/counter.h"
#include "lib/event/pfm.h"
#include "lib/event/pmu.h"

#include <inttypes.h>

enum {
	SHORTEST_CLOCK_PERIOD_NS = 10000,
	MACHINE_SAMPLES_PER_S = 64000, /* what one thread can copy and name with room to spare */
};

static void limit_rate(struct event *event, const char *name, const struct event_request *request)
{
	const struct notifier *notifier = &request->notifier;
	uint64_t highest = io_read_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
	struct sampling *sampling = &event->sampling;

	event->has_default_rate = !sampling->period && !sampling->frequency;
	if (event->has_default_rate)
		sampling->frequency =
			MIN((uint64_t)DEFAULT_FREQUENCY,
			    (MACHINE_SAMPLES_PER_S / MAX(request->sampled_cpus, 1) - 1) | 1);
	if (event->has_default_rate && sampling->frequency < DEFAULT_FREQUENCY)
		notify(notifier,
		       "sampling at %" PRIu64
		       " Hz, as the usual rate on %zu CPUs is more than prof can unwind; -F sets another",
		       sampling->frequency, request->sampled_cpus);
	if (sampling->frequency > highest) {
		notify(notifier,
		       "sampling at %" PRIu64
		       " Hz, the most that kernel.perf_event_max_sample_rate allows",
		       highest);
		sampling->frequency = highest;
	}
	/*
	 * The kernel would silently raise a shorter period, and every sample would weigh too
	 * little.
	 */
	if (sampling->period && sampling->period < SHORTEST_CLOCK_PERIOD_NS &&
	    event->unit == UNIT_NS) {
		notify(notifier, "the period of %s is in nanoseconds; using the shortest, %d", name,
		       SHORTEST_CLOCK_PERIOD_NS);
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

static struct error *check_spec(const struct event_spec *spec)
{
	if (spec->use != USE_SAMPLE)
		return error_new(
			ERROR_USAGE,
			"'%s' cannot set labels; name a marker, %%provider:name, or a function, func:NAME",
			spec->name);
	if (spec->arguments.count || spec->file || spec->filter)
		return error_new(
			ERROR_USAGE,
			"'%s' takes no arguments, @FILE or --filter; those are for markers and tracepoints",
			spec->name);
	return NULL;
}

static struct error *encode_by_name(const char *name, struct perf_event_attr *attr)
{
	struct counter counter;
	struct pfm_encoding own;

	if (counter_find(name, &counter)) {
		attr->type = counter.type;
		attr->config = counter.config;
		return NULL;
	}

	SCOPED(drop_error) struct error *err = pfm_encode(name, &own);

	if (err)
		return err->errnum == ENOENT ? unknown_event(name) : MOVE(err);
	*attr = (struct perf_event_attr){ .type = own.type,
					  .config = own.config,
					  .config1 = own.config1,
					  .config2 = own.config2 };
	return NULL;
}

/* Adds the event's first kernel event, unless it is for a CPU that this machine does not have. */
static struct error *encode(const struct event_request *request, const struct event_spec *spec,
			    struct event *event)
{
	struct kernel_event *first = vec_add(&event->kernel_events);
	bool names_cpu = !strcmp(spec->name, "cpu") || text_starts_with(spec->name, "cpu_");
	SCOPED(drop_error)
	struct error *err = !spec->pmu_terms.count
				    ? encode_by_name(spec->name, &first->attr)
				    : pmu_encode(request->pmu_folder, spec->name, &spec->pmu_terms,
						 first, &event->scale);

	if (!err || !(err->errnum == ENODEV ||
		      (err->errnum == ENOENT && names_cpu && request->only_counts)))
		return MOVE(err);
	event_drop_kernel_events(event);
	return NULL;
}

/* Drops the kernel events that this machine refuses. Only per-CPU events cannot be tried here. */
static void keep_supported(struct event *event, perf_trial *trial)
{
	size_t kept = 0;

	vec_for(part, &event->kernel_events) {
		if (part->is_uncore || !trial(&part->attr))
			event->kernel_events.items[kept++] = *part;
		else
			vec_release(&part->cpus);
	}
	event->kernel_events.count = kept;
}

static void set_attributes(struct event_builder *b, const struct event_spec *spec,
			   struct event *event)
{
	struct perf_event_attr *attr = &event->kernel_events.items[0].attr;
	bool is_software = attr->type == PERF_TYPE_SOFTWARE;

	attr->exclude_kernel = event->user_only;
	attr->exclude_user = spec->kernel_only;
	/* AMD's precise sampling and many other PMUs refuse every exclusion, so ask for no more. */
	attr->exclude_hv = event->user_only || spec->kernel_only;
	attr->exclude_idle = is_software && !b->request.only_counts;
	if (b->request.only_counts)
		return;
	attr->precise_ip = spec->precision;
	limit_rate(event, spec->name, &b->request);
	if (is_software && event->unit != UNIT_NS)
		event_builder_choose_thinning(b, event);
	event_set_rate(event, attr);
}

static char *name_of(const struct event_spec *spec)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	if (spec->alias)
		return xstrdup(spec->alias);
	buffer_add_text(&name, spec->name);
	vec_for(term, &spec->pmu_terms)
		buffer_printf(&name, "%c%s", term == spec->pmu_terms.items ? '/' : ',', *term);
	if (spec->user_only || spec->kernel_only || spec->pmu_terms.count)
		buffer_add_byte(&name, spec->pmu_terms.count ? '/' : ':');
	buffer_add_text(&name, spec->user_only ? "u" : spec->kernel_only ? "k" : "");
	return xstrdup(buffer_text(&name));
}

/* Appends the event. It has no kernel events if this machine or this user cannot open it. */
static struct error *add_event(struct event_builder *b, const struct event_spec *spec)
{
	struct event *event = vec_add(&b->list->events);

	event->name = name_of(spec);
	event->group = spec->group;
	event->user_only = spec->user_only || !b->list->support.kernel_samples;
	event->sampling = sampling_with_defaults(spec->sampling, &b->request.sampling);
	event_set_unit(event, "events");
	TRY(encode(&b->request, spec, event));
	if (!event->kernel_events.count)
		return NULL;

	const struct perf_event_attr *attr = &event->kernel_events.items[0].attr;
	const struct counter *known = counter_by_config(attr->type, (uint32_t)attr->config);
	bool in_kernel = known && known->in_kernel;

	event->counter = known;
	if (known)
		event_set_unit(event, known->unit_name);
	if (in_kernel && spec->user_only && !b->request.only_counts)
		return error_new(ERROR_USAGE, "'%s' happens only in the kernel; leave out ':u'",
				 spec->name);
	set_attributes(b, spec, event);
	if (!spec->pmu_terms.count)
		pmu_spread_over_cores(b->request.pmu_folder, event);
	event->needs_privilege =
		(in_kernel || spec->kernel_only) && !b->list->support.kernel_samples;
	if (event->needs_privilege)
		event_drop_kernel_events(event);
	keep_supported(event, b->request.trial);
	return NULL;
}

static struct error *fall_back_to_clock(struct event_builder *b, const struct event_spec *spec)
{
	struct event_spec clock = *spec;

	/* A period in cycles is of the same order as one in nanoseconds, so it stays. */
	clock.name = "cpu-clock";
	clock.precision = 0;
	event_release(&b->list->events.items[--b->list->events.count]);
	notify(&b->request.notifier,
	       "this machine has no counter for '%s'; sampling cpu-clock instead", spec->name);
	vec_for(other, b->request.specs)
		if (!strcmp(other->name, clock.name) && !spec->alias)
			return NULL;
	return add_counter_event(b, &clock);
}

struct error *add_counter_event(struct event_builder *b, const struct event_spec *given)
{
	struct event_spec modified = *given, *spec = &modified;

	if (!spec->user_only && !spec->kernel_only) {
		spec->user_only = b->request.all_user;
		spec->kernel_only = b->request.all_kernel;
	}
	TRY(check_spec(spec));
	TRY(add_event(b, spec));

	const struct event *event = &vec_last(&b->list->events);

	if (b->request.only_counts)
		return NULL;
	if (event->kernel_events.count && event->kernel_events.items[0].is_uncore)
		return error_new(
			ERROR_USAGE,
			"'%s' counts for a whole package and cannot be sampled; use 'prof stat -a'",
			event->name);
	if (event->kernel_events.count)
		return NULL;
	if (event->needs_privilege)
		return error_new(
			ERROR_FAILED,
			"'%s' samples the kernel, which kernel.perf_event_paranoid forbids this user; use sudo",
			spec->text);
	if (spec->precision && event->counter &&
	    counter_is_supported(event->counter, b->request.trial))
		return error_new(ERROR_FAILED,
				 "this machine cannot sample '%s' that precisely; use fewer ':p'",
				 spec->name);
	if (!spec->pmu_terms.count &&
	    event->counter == counter_by_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
		return fall_back_to_clock(b, spec);
	return error_new(
		ERROR_FAILED,
		"this machine has no counter for '%s' that can sample; use -e cpu-clock, or see 'prof list'",
		event->name);
}
