/*
 * Usage: switching STEPS
 * Two threads pass a request back and forth through semaphores, each working on it for
 * STEPS. On one CPU, each pass is a context switch and a wake-up. It prints the mean seconds a
 * pass.
 */
#include "../spin.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	PASSES = 40000
};

static sem_t turns[2];
static long steps;

static void *take_turns(void *turn)
{
	sem_t *own = turn, *other = &turns[own == turns];

	for (int i = 0; i < PASSES / 2; i++) {
		sem_wait(own);
		SPIN_STEPS(steps);
		sem_post(other);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct timespec start, end;
	pthread_t thread;

	steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	clock_gettime(CLOCK_MONOTONIC, &start);
	pthread_create(&thread, NULL, take_turns, &turns[1]);
	take_turns(&turns[0]);
	pthread_join(thread, NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.9f\n",
	       ((double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9) /
		       PASSES);
	return 0;
}
