/* The software and hardware events that the kernel has names for. */
#pragma once

#include "lib/event/kernel.h"

struct counter {
	const char *name;
	const char *alias; /* or NULL */
	uint32_t type;
	uint64_t config;
	const char *unit_name;
	const char *description;
	bool in_kernel; /* it occurs only in the kernel, so exclude_kernel would hide it */
};

/* Ends with an entry that has no name. */
extern const struct counter counters[];

/* Also takes perf's raw form, rNNNN, whose name then borrows `name`. */
bool counter_find(const char *name, struct counter *out);

/* NULL for a pair that has no name. */
const struct counter *counter_by_config(uint32_t type, uint64_t config);

/* Whether this machine can sample the counter. */
bool counter_is_supported(const struct counter *counter, perf_trial *trial);
