/*
 * Carries a command's output to the browser without making the command depend on prof.
 *
 * If the command wrote to a pipe that prof reads, it would block while prof is stopped, and get
 * SIGPIPE once prof is killed. So a small process in a session of its own reads that pipe instead.
 * It passes on what prof takes, drops the oldest output when prof falls behind, and exits when the
 * command has closed the pipe.
 */
#pragma once

#include "lib/base/error.h"

/* The command writes to `*write_fd`. `*read_fd` does not block. Both are closed on exec. */
struct error *relay_start(int *write_fd, int *read_fd);

/* Waits a moment for the relay to pass on the last output of a command that has ended. */
void relay_await_end(int read_fd);
