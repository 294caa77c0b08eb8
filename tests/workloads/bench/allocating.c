/*
 * Usage: allocating STEPS
 * Makes a million allocations of 200 bytes on average, with STEPS of work after each, and keeps the
 * last thousand. It prints the mean seconds from one to the next.
 */
#include "../spin.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	ALLOCATIONS = 1000000,
	KEPT = 1000,
};

int main(int argc, char **argv)
{
	static void *volatile blocks[KEPT];
	long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < ALLOCATIONS; i++) {
		free(blocks[i % KEPT]);
		blocks[i % KEPT] = malloc(16 + i % 369);
		SPIN_STEPS(steps);
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.12f\n",
	       ((double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9) /
		       ALLOCATIONS);
	return 0;
}
