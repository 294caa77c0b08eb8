/*
 * Spins under 1.1 MB of stack, and under a large array that is never touched, in the main thread
 * and then in another.
 */
#include "spin.h"

#include <pthread.h>
#include <string.h>

static KEEP void at_the_bottom(void)
{
	SPIN_MS(300);
}

static KEEP void descend(int levels)
{
	char locals[11 << 10];

	memset(locals, levels, sizeof(locals));
	if (levels)
		descend(levels - 1);
	else
		at_the_bottom();
	__asm__ volatile("" : : "r"(locals) : "memory");
}

static KEEP void under_the_gap(void)
{
	SPIN_MS(100);
}

static KEEP void leave_a_gap(void)
{
	char untouched[32 << 10];

	under_the_gap();
	__asm__ volatile("" : : "r"(untouched));
}

static KEEP void *explore(void *unused)
{
	leave_a_gap();
	descend(99);
	return unused;
}

int main(void)
{
	pthread_t thread;

	explore(NULL);
	return pthread_create(&thread, NULL, explore, NULL) || pthread_join(thread, NULL);
}
