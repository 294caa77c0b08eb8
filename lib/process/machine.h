/*
 * Which thread belongs to which process, and what that has mapped. Fed records in time order, it
 * always describes the moment of the latest one.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/object/store.h"
#include "lib/process/cgroups.h"
#include "lib/process/space.h"
#include "lib/record/record.h"

struct process {
	uint32_t pid;
	size_t threads;	     /* that refer to it */
	size_t living;	     /* of those, the ones that have not exited */
	uint64_t started_ns; /* of its fork or exec; 0 if that was before we looked */
	struct address_space *space;

	/* For a live process. */
	uint64_t complete_ns; /* no mmap record from before this time is missing */
	uint64_t reread_ns;   /* when /proc/PID/maps was last read for that reason */
	mapping_list unsure;  /* replaced others at some time before `reread_ns` */
	id_vec examined;      /* hashes of the mappings in which an ELF image has been looked for */
};

struct thread {
	uint32_t tid;
	char comm[16];
	struct process *process;
	bool exited;
	bool in_exec; /* its user registers may still be those of the program that it left */
};

enum {
	MACHINE_REMEMBERED_EXITS = 256
};

/* Set `objects` and leave the rest zero. */
struct machine {
	struct object_store *objects;
	struct map threads;   /* by tid */
	struct map processes; /* by pid */
	struct cgroups cgroups;
	/* A thread can be sampled after its exit record, so the last few stay known. */
	uint32_t exited[MACHINE_REMEMBERED_EXITS];
	size_t exits;
	size_t mappings; /* in all spaces; a forked child that maps anything gets its own copy */
	size_t mappings_given; /* by records */
	uint64_t gap_until_ns; /* records from before this time may have been lost */
};

/* Acts on mapping, name, fork, exit, cgroup and gap records, and ignores others. */
void machine_apply(struct machine *machine, const struct record *record);

/*
 * Call it before using a sample of a live process. It adds what no record has told: the mappings
 * whose records were lost, and an ELF image in memory that the sample is in.
 */
void machine_refresh(struct machine *machine, struct process *process, const struct record *sample);

/* Fails if so few records have made so many mappings that they can only be a forgery. */
struct error *machine_check_size(const struct machine *machine);

/* Adds the thread if it is unknown. Valid until the next record is applied. */
struct thread *machine_thread(struct machine *machine, uint32_t pid, uint32_t tid);

void machine_release(struct machine *machine);
