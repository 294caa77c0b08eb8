/*
 * Time off the CPU. The kernel says when each thread leaves a CPU and comes back, and where that is
 * allowed, samples it as it leaves. The stretch between becomes one sample, with that stack and
 * those labels. A long one is given out in parts, so that live views see it.
 *
 * When a ring overflows, any thread may have woken or slept unseen. After such a gap each thread is
 * looked up in /proc. One that has not been on a CPU since before the gap loses nothing. For the
 * others the gap is left out, and their time counts again from its end.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/profile/tables.h"
#include "lib/record/field.h"
#include "lib/record/record.h"

/* A thread that is off its CPU, or about to be. */
struct absence {
	uint32_t pid, tid, cpu;
	bool has_begun, was_preempted;
	uint64_t since_ns;
	struct record *departure; /* the sample as it left; NULL if there is none */
	struct field *labels;	  /* from fields_copy(); NULL if they have not been read */
	size_t label_count;
	uint16_t labels_state;
	struct bytes other_stacks; /* a copy */

	uint64_t timeslices,
		timeslices_read_ns; /* the scheduler's count, once it has lasted a while */
	/*
	 * After a gap, the time by which it is known to be real, with this stack, if no record has
	 * ended it. UINT64_MAX if only the thread's return will show that; 0 if there is no doubt.
	 */
	uint64_t certain_ns;
};

/* Set the first member and leave the rest zero. */
struct off_cpu {
	/* Takes the time from `since_ns` to `until_ns`. */
	struct error *(*emit)(struct off_cpu *off_cpu, struct absence *absence, uint64_t until_ns);
	struct map absences; /* by tid */
	struct map threads;  /* the pid of each living thread that has been seen, by tid */
	struct record_layout sleeper_layout;
	uint64_t swept_ns, counted_ns;
	uint64_t gap_until_ns;
	uint64_t recheck_ns; /* when to look the threads up after a gap, or 0 */
	uint64_t rechecked_ns;
};

void off_cpu_release(struct off_cpu *off_cpu);

/* Keeps the sample of a thread that is leaving its CPU. The caller adds the labels. */
struct absence *off_cpu_depart(struct off_cpu *off_cpu, const struct record *record);

/* Notes that a thread is off its CPU from `since_ns`, as a new one is. */
struct absence *off_cpu_begin(struct off_cpu *off_cpu, uint32_t pid, uint32_t tid,
			      uint64_t since_ns);

/* The same for a thread that was there before the records began, with its stack if it is asleep. */
void off_cpu_adopt(struct off_cpu *off_cpu, uint32_t pid, uint32_t tid, uint64_t since_ns);

/* Forgets a thread that was taken to be off its CPU, but turns out to be running. */
void off_cpu_note_running(struct off_cpu *off_cpu, uint32_t tid);

/* Follows switches, exits and gaps. */
struct error *off_cpu_apply(struct off_cpu *off_cpu, const struct record *record);

/* Gives out what has gathered until `now_ns`: all of it `at_end`, and else the long stretches. */
struct error *off_cpu_sweep(struct off_cpu *off_cpu, uint64_t now_ns, bool at_end);
