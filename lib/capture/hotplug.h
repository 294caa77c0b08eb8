/*
 * Follows CPU hotplug. Rings and threads' events are opened on every CPU that is present, online or
 * not, and work whenever it runs. A CPU-wide event can be opened only while its CPU is online, and
 * ends when that goes offline, so those are opened again each time that it comes back.
 */
#pragma once

#include "lib/capture/descriptors.h"

#define ONLINE_CPUS_PATH "/sys/devices/system/cpu/online"

struct hotplug {
	const struct target *target;
	struct descriptors *descriptors;
	VEC(uint64_t) stints; /* by position in the descriptors' `cpus`: see stint_of() */
};

/* Adds the offline CPUs to the descriptors' `cpus`, which must be the online ones. */
void hotplug_init(struct hotplug *hotplug, const struct target *target,
		  struct descriptors *descriptors);
void hotplug_release(struct hotplug *hotplug);

/* Samples the CPUs that have come online. True if there were any, so BPF has new events. */
bool hotplug_check(struct hotplug *hotplug, const struct notifier *notifier);
