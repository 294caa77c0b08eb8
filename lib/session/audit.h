/*
 * Compares a live run with the target's CPU time: how much of that time the samples cover, and how
 * much of it is prof's overhead. It also enforces --max-overhead, and lowers a default rate that
 * prof cannot keep up with.
 */
#pragma once

#include "lib/capture/capture.h"
#include "lib/profile/profile.h"

struct load {
	uint64_t time_ns, cpu_ns;
	uint64_t reached_ns; /* the time of the records that are being handled */
	size_t backlog;
};

struct audit {
	struct capture *capture;
	struct event_list *events;
	struct probe_costs *probe_costs;
	struct profile *profile;
	struct notifier notes;	  /* for warnings that the recording keeps */
	struct notifier warnings; /* for warnings that reports derive again */
	bool limits_quietly;	  /* see struct live_settings */
	double max_overhead_percent;
	bool has_task_timers;

	struct load load;	 /* the recorder's own, at the last check */
	uint64_t lowered_ns;	 /* when a rate was last lowered for that load */
	bool has_warned;	 /* of the overhead, while the run went on */
	bool has_given_up;	 /* nothing is left to lower or remove */
	uint64_t published_ns;	 /* the time of the last measurement that the profile has */
	uint64_t calibrated_ns;	 /* when the cost of a probe's hit was last measured */
	struct measurement base; /* the start of the window for --max-overhead */
	uint64_t base_after_ns;	 /* the next base must be later than this */
};

void audit_release(struct audit *audit);

/* Takes the capture's latest measurement, if there is a new one, and acts on it. */
void audit_update(struct audit *audit);

/* `command_cpu_ns` is what wait4() gave for a command that was sampled to its end, or 0. */
void audit_finish(struct audit *audit, uint64_t command_cpu_ns);
