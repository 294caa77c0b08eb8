/* Spends its time two inlined calls deep. -DOUTER=NAME makes another build of it. */
#include "../spin.h"

#ifndef OUTER
#define OUTER outer
#endif
#ifndef MILLISECONDS
#define MILLISECONDS 100
#endif

static inline __attribute__((always_inline)) void innermost(void)
{
	SPIN_STEPS(500000); /* the loop */
}

static inline __attribute__((always_inline)) void inner(void)
{
	innermost(); /* the call of innermost */
}

static KEEP void OUTER(void)
{
	for (uint64_t until = THREAD_CPU_MS() + MILLISECONDS; THREAD_CPU_MS() < until;)
		inner(); /* the call of inner */
}

int main(void)
{
	OUTER(); /* the call of outer */
	return 0;
}
