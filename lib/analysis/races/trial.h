/*
 * One trial: hold a thread just before an access, and watch that address in the other threads.
 *
 * A breakpoint of ptrace's would outlive prof, and kill the target. These are perf events, which
 * end with prof, and they send SIGURG, which is ignored by default. ptrace only intercepts that
 * signal. A thread that blocks it gets SIGSTOP instead; see guard.h. PTRACE_INTERRUPT is no
 * alternative, since it can cut a system call short.
 */
#pragma once

#include "lib/analysis/races/sites.h"
#include "lib/capture/capture.h"

struct trial {
	const struct capture *capture;
	const struct event *watchpoint;
	struct map *stacks; /* by tid, the end of its stack */
	int guard_fd;
	struct race_function *function;
	struct race_site *sites[SITES_IN_TRIAL];

	/* The results. */
	int signal;		/* that was to stop the thread, or 0 if it was not tried */
	int errnum;		/* why the thread could not be traced, or 0 */
	struct race_site *site; /* at which it stopped, or NULL */
	uint64_t address;	/* that was watched, or 0 */
	bool has_conflict;
	uint64_t stopped_ns, released_ns, ended_ns;
};

/* Tries a watchpoint on prof itself, since some virtual machines accept one that never fires. */
struct error *trial_check_machine(void);

/* Takes a few milliseconds, in which nothing else may wait for a child process. */
void trial_run(struct trial *trial);
