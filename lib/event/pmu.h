/*
 * The performance monitoring units (PMUs) that the kernel describes in sysfs, and perf's syntax for
 * their events: pmu/term=value,.../ and pmu/event-name/.
 */
#pragma once

#include "lib/event/event.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* The names of the PMUs in `folder`, sorted. */
void pmu_list(const char *folder, string_vec *out);

/* The names of the events that sysfs has for a PMU, sorted. */
void pmu_list_events(const char *folder, const char *pmu, string_vec *out);

/*
 * Sets the type and configuration of `out`, and its CPUs. `scale` is set if sysfs says that the
 * count is to be multiplied. The error's `errnum` is ENOENT if there is no such PMU.
 */
struct error *pmu_encode(const char *folder, const char *pmu, const string_vec *terms,
			 struct kernel_event *out, struct count_scale *scale);

/*
 * A hybrid CPU has one PMU for each kind of core, and a generic or raw event would count on only
 * one of them. There, this replaces the event's one kernel event by one for each such PMU.
 */
void pmu_spread_over_cores(const char *folder, struct event *event);

bool pmu_cpu_is_hybrid(const char *folder);
