/* The processes, threads, CPUs or cgroup to sample. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

struct target {
	id_vec pids;	   /* with all their threads, and future children */
	id_vec trees;	   /* like `pids`, with their existing descendants too */
	id_vec tids;	   /* those threads alone */
	uint32_t launched; /* a child that has yet to exec */
	bool whole_machine;
	id_vec cpus; /* empty means all online CPUs */
	const char *cgroup;
};

void target_release(struct target *target);

/* Whether the user chose the target with an option, rather than only giving a command. */
bool target_is_named(const struct target *target);

/* Whether the target is sampled per CPU rather than per thread. */
bool target_is_machine(const struct target *target);

/* `online` is the kernel's list, such as "0-2,5". */
struct error *target_choose_cpus(const struct target *target, const char *online, id_vec *out,
				 size_t *online_count);

/* The processes that `pids` and `trees` stand for at this moment. */
struct error *target_list_processes(const struct target *target, id_vec *out);

/* Warns if -p leaves out running children of the `chosen` processes. */
void target_warn_of_children(const struct target *target, const id_vec *chosen,
			     const struct notifier *notifier);

struct error *target_process_of_thread(uint32_t tid, uint32_t *pid);
struct error *target_open_cgroup(const struct target *target, int *fd);
