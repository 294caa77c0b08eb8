/*
 * Starts a command in two stages, fork and then exec, so that events can be opened on it before it
 * runs. Call launch_prepare() before changing anything that the command should not inherit:
 * signals, limits or namespaces.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

#include <signal.h>
#include <sys/types.h>

struct launch_options {
	char *const *argv;
	/* Descriptors to become its standard input, output and error; 0 leaves one as it is. */
	int input_fd, output_fd, error_fd;
	const string_vec *environment; /* NAME=VALUE settings to add to ours, or NULL */
	const sigset_t *signal_mask;   /* NULL to inherit ours */
};

/* A zeroed one has no command, and may be released. */
struct launch {
	pid_t pid;
	int socket; /* tells the child to exec, and returns the errno of a failed exec */
	const char *name;
	bool started, held, ended;
	int status;	  /* as from waitpid, once it has ended */
	uint64_t cpu_ns;  /* from wait4(): its own CPU time and its reaped descendants' */
	uint64_t user_ns; /* the part of that in user code */
};

struct error *launch_prepare(struct launch *launch, const struct launch_options *options);

/*
 * Lets the child exec, and returns once it has, or with the reason why it could not. With `hold`,
 * and if ptrace is allowed, the command stays stopped with its libraries loaded until
 * launch_resume().
 */
struct error *launch_start(struct launch *launch, bool hold);
void launch_resume(struct launch *launch);

/* Waits up to `timeout_ns` for the command to end. Returns whether it has. */
bool launch_wait(struct launch *launch, uint64_t timeout_ns);

/* Sends SIGTERM to a started command that still runs, and waits briefly for it to end. */
void launch_terminate(struct launch *launch, const struct notifier *notifier);

/* A status from waitpid, as a shell would give it. */
int launch_exit_code(int status);

/* Ends a command that was never started. A started one is left alone. */
void launch_release(struct launch *launch);
