/*
 * Usage: brief THREADS MICROSECONDS
 * Starts that many threads, one after another, each of which uses that much CPU time in request().
 * Then it spends a ninth as long in background(), and prints the CPU time of the process in ns.
 */
#include "../spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t cpu_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static KEEP void *request(void *length_ns)
{
	while (cpu_ns(CLOCK_THREAD_CPUTIME_ID) < *(uint64_t *)length_ns)
		SPIN_STEPS(20000);
	return NULL;
}

static KEEP void background(uint64_t length_ns)
{
	SPIN_MS(length_ns / 1000000);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	uint64_t threads = strtoul(argv[1], NULL, 10),
		 length_ns = 1000 * strtoul(argv[2], NULL, 10);
	for (uint64_t i = 0; i < threads; i++) {
		pthread_t thread;

		pthread_create(&thread, NULL, request, &length_ns);
		pthread_join(thread, NULL);
	}
	background(threads * length_ns / 9);
	printf("%lu\n", cpu_ns(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
