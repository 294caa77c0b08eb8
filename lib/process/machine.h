/*
 * Tracks threads, processes and their executable mappings from fork, comm, exit and mmap records.
 * Records must be applied in time order; the state is always that of the latest record.
 *
 * When side-band records are lost during a live run, /proc/PID/maps is read again to fill the gap.
 * That file shows the present while the samples being processed are older. So where it contradicts
 * a known mapping, the range stays unmapped until the samples have caught up with the time of
 * reading.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/object/store.h"
#include "lib/process/cgroups.h"
#include "lib/process/space.h"
#include "lib/record/record.h"

struct process {
	uint32_t pid;
	size_t threads;	     /* number of struct threads that point to this process */
	size_t living;	     /* number of threads that have not exited */
	uint64_t started_ns; /* time of the fork or exec; 0 if before profiling began */
	struct address_space *space;

	/* For a live process. */
	uint64_t sweep;	      /* the last that has marked its objects */
	uint64_t complete_ns; /* no mmap record from before this time is missing */
	uint64_t reread_ns;   /* when /proc/PID/maps was last read because of lost records */
	mapping_list pending_mappings; /* from that read; applied once samples reach `reread_ns` */
	id_vec examined; /* hashed start addresses of mappings already searched for an ELF image */
};

struct thread {
	uint32_t tid;
	char comm[16];
	struct process *process;
	bool exited, is_missing;
	bool in_exec; /* during execve(), the user registers may still be the old program's */
};

enum {
	MACHINE_REMEMBERED_EXITS = 256
};

struct machine {
	struct object_store *objects;
	struct map threads;   /* by tid */
	struct map processes; /* by pid */
	struct cgroups cgroups;
	/* A ring of recently exited tids. They are kept, as samples can follow PERF_RECORD_EXIT. */
	uint32_t exited[MACHINE_REMEMBERED_EXITS];
	size_t exits, exits_when_swept;
	uint64_t sweeps;
	size_t mappings;       /* total over all address spaces, including copies made after fork */
	size_t mmap_records;   /* number of mmap records applied */
	uint64_t gap_until_ns; /* records from before this time may have been lost */
};

void machine_init(struct machine *machine, struct object_store *objects);

/* Applies mmap, comm, fork, exit, cgroup and gap records, and ignores all others. */
void machine_apply(struct machine *machine, const struct record *record);

/*
 * Call this before resolving a sample of a live process. It adds the mappings that no record has
 * reported: those whose mmap records were lost, and an in-memory ELF image at the sample's address.
 */
void machine_refresh(struct machine *machine, struct process *process, const struct record *sample);

/* Drops the threads that exited before the last sweep, and sets `is_used` in the others' objects.
 */
void machine_sweep(struct machine *machine);

/* Fails if forks have multiplied the mappings far beyond the mmap records, as in a crafted file. */
struct error *machine_check_size(const struct machine *machine);

/* Returns the thread, adding it if it is unknown. Valid until the next record is applied. */
struct thread *machine_thread(struct machine *machine, uint32_t pid, uint32_t tid);

void machine_release(struct machine *machine);
