/*
 * Time off the CPU. The kernel says when each thread leaves a CPU and comes back, and where that is
 * allowed, samples it as it leaves. The stretch between becomes one sample, with that stack and
 * those labels. A long one is given out in parts, so that live views see it.
 */
#pragma once

#include "lib/base/field.h"
#include "lib/base/map.h"
#include "lib/profile/tables.h"
#include "lib/record/record.h"

/* A thread that is off its CPU, or about to be. */
struct absence {
	uint32_t pid, tid, cpu;
	bool has_begun, was_preempted;
	uint64_t since_ns;
	struct record *departure; /* the sample as it left; NULL if there is none */
	struct field *labels;	  /* from fields_copy() */
	size_t label_count;
	uint16_t labels_state;
	struct bytes other_stacks; /* a copy */
};

/* Set the first member and leave the rest zero. */
struct off_cpu {
	/* Takes the time from `since_ns` to `until_ns`. */
	struct error *(*emit)(struct off_cpu *off_cpu, const struct absence *absence,
			      uint64_t until_ns);
	struct map absences; /* by tid */
	uint64_t swept_ns;
};

void off_cpu_release(struct off_cpu *off_cpu);

/* Keeps the sample of a thread that is leaving its CPU. The caller adds the labels. */
struct absence *off_cpu_depart(struct off_cpu *off_cpu, const struct record *record);

/* Notes that a thread is off its CPU from `since_ns`, as a new one or a sleeping one is. */
struct absence *off_cpu_begin(struct off_cpu *off_cpu, uint32_t pid, uint32_t tid,
			      uint64_t since_ns);

/* Forgets a thread that was taken to be off its CPU, but turns out to be running. */
void off_cpu_note_running(struct off_cpu *off_cpu, uint32_t tid);

/* Follows switches, exits and gaps. */
struct error *off_cpu_apply(struct off_cpu *off_cpu, const struct record *record);

/* Gives out what has gathered until `now_ns`: all of it `at_end`, and else the long stretches. */
struct error *off_cpu_sweep(struct off_cpu *off_cpu, uint64_t now_ns, bool at_end);
