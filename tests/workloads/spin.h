/* What the small workloads share. They count CPU time, so a busy machine changes no result. */
#pragma once

#include <stdint.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noinline, noipa))
#endif

static inline __attribute__((always_inline)) uint64_t thread_cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A macro, so that the time belongs to the function that uses it even with inlines shown. */
#define SPIN_STEPS(steps)                                      \
	do {                                                   \
		for (long left_ = (steps); left_ > 0; left_--) \
			__asm__ volatile("" : "+r"(left_));    \
	} while (0)

#define SPIN_MS(ms)                                                                       \
	do {                                                                              \
		for (uint64_t until_ = thread_cpu_ms() + (ms); thread_cpu_ms() < until_;) \
			SPIN_STEPS(500000);                                               \
	} while (0)
