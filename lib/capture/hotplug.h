/*
 * Warns of CPU hotplug. Events are opened only on the CPUs that are online at the start. A CPU that
 * goes offline needs no handling, but one that comes online later is not sampled.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/capture/target.h"

#define ONLINE_CPUS_PATH "/sys/devices/system/cpu/online"

struct hotplug {
	const struct target *target;
	id_vec covered; /* CPUs that have events, or have been warned of */
};

/* `online` is the text of ONLINE_CPUS_PATH when the events were opened. */
void hotplug_init(struct hotplug *hotplug, const struct target *target, const char *online);
void hotplug_release(struct hotplug *hotplug);

/* Warns, once each, of online CPUs that should be sampled and are not. */
void hotplug_check(struct hotplug *hotplug, const struct notifier *notifier);
