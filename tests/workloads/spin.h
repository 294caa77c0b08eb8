/* What the small workloads share. They count CPU time, so a busy machine changes no result. */
#pragma once

#include <stdint.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noinline, noipa))
#endif

/* These are macros, so that the time belongs to the function that uses them even with inlines
 * shown. */
#define THREAD_CPU_MS()                                                 \
	({                                                              \
		struct timespec now_;                                   \
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now_);          \
		(uint64_t) now_.tv_sec * 1000 + now_.tv_nsec / 1000000; \
	})

#define SPIN_STEPS(steps)                                      \
	do {                                                   \
		for (long left_ = (steps); left_ > 0; left_--) \
			__asm__ volatile("" : "+r"(left_));    \
	} while (0)

#define SPIN_MS(ms)                                                                       \
	do {                                                                              \
		for (uint64_t until_ = THREAD_CPU_MS() + (ms); THREAD_CPU_MS() < until_;) \
			SPIN_STEPS(500000);                                               \
	} while (0)
