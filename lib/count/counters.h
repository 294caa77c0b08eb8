/* Opens a list of events in counting mode on a target, and reads their totals. */
#pragma once

#include "lib/capture/target.h"
#include "lib/event/event.h"

/* One event's totals over all its threads or CPUs. */
struct reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns; /* less than `enabled_ns` if the kernel had to multiplex the counter */
};

/* The count that the event would have had with a counter for all of the time. */
uint64_t reading_scaled(const struct reading *reading);

static inline bool reading_is_multiplexed(const struct reading *reading)
{
	return reading->running_ns < reading->enabled_ns;
}

struct open_counter {
	int fd;
	uint32_t task; /* 0 for a whole CPU */
	const struct event *event;
	const struct kernel_event *part;
	struct perf_event_attr attr;
	/* An event's kernel events on one thread are enabled together, so one gives that time. */
	bool gives_enabled_time;
	bool starts_on_exec;
};

/* Zeroed means empty. */
struct counters {
	const struct event_list *events;
	VEC(struct open_counter) all;
	id_vec processes; /* the running processes that are counted */
};

/* They start disabled. Those on a launched command are enabled by its exec. */
struct error *counters_open(struct counters *counters, const struct event_list *events,
			    const struct target *target, const struct notifier *notifier);
void counters_enable(struct counters *counters, bool on);

/* Moves watchpoints to their variables' run-time addresses. Fails if a file is not loaded. */
struct error *counters_relocate(struct counters *counters, bool is_running);

/* Sets one reading for each of the list's `sampled` events. */
void counters_read(const struct counters *counters, struct reading *out);
void counters_release(struct counters *counters);
