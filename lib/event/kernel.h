/* perf_event_open, and what this kernel lets this user do with it. */
#pragma once

#include "lib/base/error.h"

#include <linux/perf_event.h>

/* The descriptor is closed on exec. -1 with errno set on failure. */
int perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
	      unsigned long flags);

/* Tries the event on our own thread. 0, or the errno of the refusal. */
typedef int perf_trial(const struct perf_event_attr *attr);
int perf_try(const struct perf_event_attr *attr);

/* An event that counts nothing and needs the least privilege. */
struct perf_event_attr perf_dummy_attr(void);

struct kernel_support {
	bool kernel_samples; /* this user may sample inside the kernel */
	bool mmap_build_ids;
	bool lost_counts;
	bool inherited_reads; /* asking for them also stops threads from swapping their events */
	bool cgroups;	      /* samples can say which one their thread is in */
};

/* Fails, with the remedy, if this user may not sample at all. */
struct error *kernel_support_probe(struct kernel_support *out, perf_trial *trial);

long kernel_paranoia(void);
