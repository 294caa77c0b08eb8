/* Builds an event list from parsed event specs. lib/probe adds the kinds that need probes. */
#pragma once

#include "lib/event/event.h"

struct event_builder;

struct event_request {
	const event_specs *specs; /* if none samples, the default is added */
	struct sampling sampling; /* for events that have no terms of their own */
	struct notifier notifier; /* for warnings that the recording keeps */
	bool spans_take_stacks;	  /* unless their terms say otherwise */
	bool off_cpu;
	size_t sampled_cpus;	   /* if each is sampled all the time, as with -a; else 0 */
	bool all_user, all_kernel; /* for counters that have neither :u nor :k */
	/* Count rather than sample. A counter that cannot be opened then has no kernel events. */
	bool only_counts;
	perf_trial *trial;	/* NULL means perf_try */
	const char *pmu_folder; /* NULL means PMU_FOLDER */

	/* lib/probe sets these. Without them, the specs may name only counters. */
	struct error *(*add_probed)(void *context, struct event_builder *builder,
				    const struct event_spec *spec);
	bool (*can_thin_with_bpf)(void *context);
	void *context;
};

struct event_builder {
	struct event_list *list;
	struct event_request request;
};

/* `list` starts zeroed. Release it even after a failure. */
struct error *event_list_build(struct event_list *list, const struct event_request *request);

/*
 * Appends an event, and sets the members that all kinds have. The pointer is valid until the next
 * event is added.
 */
struct event *event_builder_add(struct event_builder *builder, const struct event_spec *spec,
				const char *name, enum event_kind kind);

/* Defined in counter_events.c. */
struct error *add_counter_event(struct event_builder *builder, const struct event_spec *spec);

/* Fills in what `own` leaves open, from `common` and then from the defaults. */
struct sampling sampling_with_defaults(struct sampling own, const struct sampling *common);

/* Sets the event's `thinning`. Its `sampling` and `weight` must already be set. */
void event_builder_choose_thinning(struct event_builder *builder, struct event *event);

/* Sets the period or the frequency that the kernel is to use. */
void event_set_rate(const struct event *event, struct perf_event_attr *attr);

/* Appends a kernel event for the tracepoint or uprobe with that tracefs id. */
struct kernel_event *event_add_tracepoint(struct event *event, uint64_t id);
