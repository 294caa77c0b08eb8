/* What the C and C++ workloads share: they time their own naps, to compare with prof's figure. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Their functions are global, so that they can be exported from a stripped program. */
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#endif

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

enum {
	NAPS = 11
};

static inline long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline int compare_longs(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static inline void time_naps(void (*nap)(void))
{
	long times[NAPS];

	for (int i = 0; i < NAPS; i++) {
		times[i] = now_ns();
		nap();
		times[i] = now_ns() - times[i];
	}
	qsort(times, NAPS, sizeof(*times), compare_longs);
	fprintf(stderr, "median %ld\n", times[NAPS / 2]);
}
