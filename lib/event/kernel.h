/* perf_event_open, and what this kernel lets this user do with it. */
#pragma once

#include "lib/base/error.h"

#include <linux/perf_event.h>

/* The descriptor is closed on exec. -1 with errno set on failure. */
int perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
	      unsigned long flags);

/* Tries to open the event on our own thread. Returns 0, or the errno of the failure. */
typedef int perf_trial(const struct perf_event_attr *attr);
int perf_try(const struct perf_event_attr *attr);

/* An event that counts nothing and needs the least privilege. */
struct perf_event_attr perf_dummy_attr(void);

struct kernel_support {
	bool kernel_samples; /* this user may sample inside the kernel */
	bool mmap_build_ids;
	bool lost_counts;
	/* PERF_SAMPLE_READ works with `inherit`: see lib/capture/anchors.h. */
	bool inherited_reads;
	bool cgroups; /* PERF_SAMPLE_CGROUP works */
};

/* Fails, with the remedy, if this user may not sample at all. */
struct error *kernel_support_probe(struct kernel_support *out, perf_trial *trial);

long kernel_paranoia(void);
