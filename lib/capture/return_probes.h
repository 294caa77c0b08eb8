/*
 * For a few releases, Linux on x86-64 ended a return probe with a system call that seccomp filters
 * saw. A filter that does not know the call, such as Docker's, then kills the target.
 */
#pragma once

#include "lib/capture/target.h"
#include "lib/event/event.h"

/* Fails if the events' return probes could kill the target. `release` is the kernel's. */
struct error *return_probes_check(const struct event_list *events, const struct target *target,
				  const char *release);
