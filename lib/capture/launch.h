/*
 * Starts a command in two steps, so that events can be opened on it before it runs. Fork it before
 * changing anything that it should not inherit: signals, limits, namespaces.
 */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

struct launch_options {
	char *const *argv;
	/* Descriptors to become its standard input, output and error; 0 leaves one as it is. */
	int input_fd, output_fd, error_fd;
};

/* A zeroed one has no command, and may be released. */
struct launch {
	pid_t pid;
	int socket; /* carries the go-ahead down, and a failed exec's errno back */
	const char *name;
	bool started, held, ended;
	int status;	 /* as from waitpid, once it has ended */
	uint64_t cpu_ns; /* by then: its own, and that of the descendants that were waited for */
};

struct error *launch_prepare(struct launch *launch, const struct launch_options *options);

/*
 * Lets it exec, and returns once it has, or with the reason why it could not. With `hold`, and if
 * it can be traced, it is left stopped with its libraries loaded, until launch_resume().
 */
struct error *launch_start(struct launch *launch, bool hold);
void launch_resume(struct launch *launch);

/* Whether it has ended, after waiting at most that long. */
bool launch_wait(struct launch *launch, uint64_t timeout_ns);

/* Ends a command that was never started. A started one is left alone. */
void launch_release(struct launch *launch);
