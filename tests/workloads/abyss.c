/*
 * Spins under a large array that is never touched, and then under 1.1 MB of stack: each in the main
 * thread and then in another. It stays on one CPU, whose ring prof has widened by the second
 * thread's turn. An argument gives it two more seconds for that.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "spin.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

static int next_spin_ms = 300;

static KEEP void at_the_bottom(void)
{
	SPIN_MS(next_spin_ms);
	next_spin_ms = 300;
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

static KEEP void *explore(void *goes_deep)
{
	if (goes_deep)
		descend(99);
	else
		leave_a_gap();
	__asm__ volatile("");
	return NULL;
}

static int explore_in_both(void *goes_deep)
{
	pthread_t thread;

	explore(goes_deep);
	return pthread_create(&thread, NULL, explore, goes_deep) || pthread_join(thread, NULL);
}

int main(int argc, char **argv __attribute__((unused)))
{
	cpu_set_t here = { 0 };

	next_spin_ms += argc > 1 ? 2000 : 0;
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	return explore_in_both(NULL) || explore_in_both(&here);
}
