/*
 * Measures a running capture: the target's CPU time, what each event's samples stand for, and what
 * each event has cost the target.
 *
 * The kernel's counts are read now and then, but records arrive a tenth of a second late. A
 * measurement is therefore finished only when the records have caught up with its counts.
 */
#pragma once

#include "lib/capture/calibrate.h"
#include "lib/capture/descriptors.h"
#include "lib/capture/target.h"
#include "lib/probe/probes.h"

struct event_measurement {
	uint64_t samples, period; /* the number and total period of samples */
	uint64_t count;		  /* the kernel's count, in the unit of `period` */
	uint64_t cost_ns;	  /* estimated */
	uint64_t switches_ns;	  /* the part of `cost_ns` for timer restarts */
	uint64_t attached_ns;	  /* and the part that BPF programs have timed themselves */
};

/* All figures are totals since sampling began. */
struct measurement {
	uint64_t time_ns; /* 0 until the first is finished */
	uint64_t cpu_ns;
	uint64_t exits; /* of threads */
	VEC(struct event_measurement) events;
};

void measurement_copy(struct measurement *to, const struct measurement *from);

/* What the records of one event have added up to. */
struct event_traffic {
	uint64_t samples, period;
	uint64_t records, stacks, stack_bytes;
	/* Stack records whose cost was measured from timestamps, and that cost. */
	uint64_t timed_stacks, timed_stacks_ns;
	uint64_t switches_ns, attached_ns;
	uint64_t stepped_hits; /* samples on a single-stepped instruction */
};

struct last_stack {
	uint64_t time_ns;
	uint32_t tid;
};

/* From /proc/stat, for the sampled CPUs. */
struct machine_times {
	uint64_t busy_ns, stolen_ns;
};

struct meter {
	struct descriptors *descriptors;
	const struct event_list *events;
	const struct probe_set *probes;
	const struct target *target;
	uint64_t regs_mask;

	VEC(struct event_traffic) traffic;
	VEC(struct last_stack) last_stacks; /* by CPU */
	VEC(uint64_t) attached_ns; /* by CPU: the cost of the attachments that await a sample */
	uint64_t exits;
	uint64_t switches;	   /* of the target's threads, if the user may count them */
	uint64_t charged_switches; /* those that are already part of the events' costs */
	struct sample_costs costs;
	bool is_calibrated;
	uint64_t first_running_ns;
	struct machine_times first_times;
	uint64_t next_read_ns;
	struct measurement pending; /* awaits its records; `time_ns` is 0 if there is none */
	VEC(uint64_t) pending_hits; /* of each event's probes */
	struct measurement latest;
	bool has_stopped;
};

void meter_release(struct meter *meter);

/* To be called just as sampling starts, and just as it stops. */
void meter_start(struct meter *meter);
void meter_stop(struct meter *meter);

/* Takes every record, in time order. */
void meter_note(struct meter *meter, const struct record *record);

/* Reads the counts again if that is due. All records up to `complete_ns` have been noted. */
const struct measurement *meter_update(struct meter *meter, uint64_t complete_ns);
