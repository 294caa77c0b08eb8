/* Counts events over one or more runs of a command, or on running processes. */
#pragma once

#include "lib/count/counters.h"
#include "lib/probe/probes.h"

#include <signal.h>

struct count_options {
	const event_specs *specs;
	bool all_user, all_kernel;
	struct target *target;
	char **command;	      /* NULL if there is none */
	uint64_t duration_ns; /* 0 for no limit */
	uint64_t interval_ns; /* 0 for one result, at the end of each run */
	struct notifier warnings, remarks;
};

/* The counts of one run, or of one interval. */
struct count_result {
	const struct reading *readings; /* one for each of the list's `sampled` events */
	uint64_t elapsed_ns;
	uint64_t end_ns;    /* since the start of the run */
	bool has_cpu_times; /* the target is a command, and has ended */
	uint64_t user_ns, system_ns;
};

/* Start with a zeroed one. */
struct counting {
	struct count_options options;
	struct event_list events;
	struct probe_set probes;
	sigset_t old_mask;
	int signal_fd;
	bool was_interrupted;
	int exit_code; /* of the first run that failed, as a shell would give it */
};

/* Builds the events. From here on, SIGINT, SIGTERM and the like end the run rather than prof. */
struct error *counting_open(struct counting *counting, const struct count_options *options);

/* Makes one run, and calls `take` after each interval and at its end. */
struct error *counting_run(struct counting *counting,
			   void (*take)(void *context, const struct count_result *result),
			   void *context);

void counting_release(struct counting *counting);
