/*
 * Events are opened on the CPUs that are online at the start. One that goes offline needs nothing
 * from us, but what runs on one that comes later is not sampled, and that must be said.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/capture/target.h"

#define ONLINE_CPUS_PATH "/sys/devices/system/cpu/online"

/* Set `target`, and put the CPUs that have events in `covered`. */
struct hotplug {
	const struct target *target;
	id_vec covered; /* and those that have been warned of */
};

/* Warns, once each, of online CPUs that should be sampled and are not. */
void hotplug_check(struct hotplug *hotplug, const struct notifier *notifier);
