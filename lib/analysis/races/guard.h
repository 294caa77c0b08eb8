/*
 * A process that outlives prof. If prof dies while a breakpoint may send SIGSTOP, nothing
 * intercepts that signal, so the guard continues the target.
 */
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

/* Call it before starting any thread. The guard ends when `*fd` is closed. */
struct error *guard_start(int *fd);

/* Names the process that may be stopped from now on, or 0. False if the guard has gone. */
bool guard_watch(int fd, uint32_t pid);
