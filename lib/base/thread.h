#pragma once

#include <pthread.h>

/*
 * Starts a thread that leaves signals to the main one. SIGBUS is the exception: a truncated file
 * raises it, and it is fatal if blocked. Returns 0 or an errno.
 */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/*
 * Asks for the shortest time slice, so that the calling thread runs as soon as it wakes. Its share
 * of the CPU stays the same. This needs no privilege, and kernels before 6.12 ignore it.
 */
void thread_prefer_low_latency(void);
