/*
 * Stops a launched command once its libraries are loaded and relocated, before any of its own code
 * has run. It follows the dynamic loader's system calls with PTRACE_SYSCALL and sets no breakpoint,
 * so the command is unharmed even if prof is killed meanwhile.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* To be called before the child execs. False if it may not be traced. */
bool loader_watch(pid_t pid);

/*
 * Lets a watched child that has got through exec run until it is loaded, and leaves it stopped.
 * False, with its wait status, if it ended first.
 */
bool loader_await(pid_t pid, int *status);

void loader_release(pid_t pid);
