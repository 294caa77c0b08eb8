/*
 * Runs one function for each label value, and one for none, changing the label more than 10,000
 * times a second (or as TURN_STEPS says) until the thread has used that much CPU time.
 */
#pragma once

#include "../spin.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef TURN_STEPS
#define TURN_STEPS 100000
#endif

#define WORK(name)                                          \
	static KEEP __attribute__((unused)) void name(void) \
	{                                                   \
		SPIN_STEPS(TURN_STEPS);                     \
	}

WORK(for_acme)
WORK(for_globex)
WORK(for_nobody)

/* Each workload defines this. It runs one turn for each of acme, globex and no label. */
static void one_round(void);

static KEEP void *rotate(void *milliseconds)
{
	for (uint64_t until = THREAD_CPU_MS() + *(long *)milliseconds; THREAD_CPU_MS() < until;)
		for (int i = 0; i < 10; i++)
			one_round();
	return NULL;
}

/* In the main thread, a second thread and a forked child at once. */
static __attribute__((unused)) int rotate_everywhere(long milliseconds)
{
	pthread_t thread;
	int status;

	if (!fork()) {
		rotate(&milliseconds);
		_exit(0);
	}
	if (pthread_create(&thread, NULL, rotate, &milliseconds))
		return 1;
	rotate(&milliseconds);
	return pthread_join(thread, NULL) || wait(&status) < 0 || status;
}

/* The workload's entry, if it is a library. `ROTATE_MS` in the environment sets the length. */
int run_workload(void);

#ifdef LIBRARY
#define WORKLOAD int run_workload(void)
#else
#define WORKLOAD int main(void)
#endif

#define ROTATE_MS strtol(getenv("ROTATE_MS") ?: "200", NULL, 10)
