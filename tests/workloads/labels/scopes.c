/* Scope labels: nested, inlined, in a leaf, and left behind by a longjmp. */
#include "rotate.h"

#include <prof/labels.h>
#include <setjmp.h>

static __thread jmp_buf escape;

/* Defined first, and inlined: nothing but the order at run time says that it is the inner one. */
static inline __attribute__((always_inline)) void inner(void)
{
	PROF_SCOPE_STR("tenant", "acme");
	PROF_SCOPE_INT("shard", 1);
	for_acme();
}

/* Tests select samples by these function names, which leaves out code that runs before a label. */
static inline __attribute__((always_inline)) void inlined_for_globex(void)
{
	SPIN_STEPS(TURN_STEPS);
}

static inline __attribute__((always_inline)) void inlined_for_acme(void)
{
	SPIN_STEPS(TURN_STEPS);
}

static KEEP void leaf(void)
{
	PROF_SCOPE_STR("tenant", "globex");
	PROF_SCOPE_INT("shard", -2);
	inlined_for_globex();
}

#pragma GCC diagnostic ignored "-Wvla"

/* With a variable array beside an aligned one, GCC realigns the frame. */
static KEEP void realigned(int size)
{
	char variable[size], aligned[64] __attribute__((aligned(64)));

	PROF_SCOPE_STR("tenant", "acme");
	PROF_SCOPE_INT("shard", 1);
	__asm__ volatile("" : : "r"(variable), "r"(aligned));
	inlined_for_acme();
}

static KEEP void nested(void)
{
	PROF_SCOPE_STR("tenant", "globex");
	PROF_SCOPE_INT("shard", -2);
	inner();
	for_globex();
}

static KEEP void abandon(void)
{
	PROF_SCOPE_STR("tenant", "abandoned");
	longjmp(escape, 1);
}

/* Its frame covers the abandoned record without writing to it. */
static KEEP void over_the_remains(void)
{
	char untouched[1024];

	__asm__ volatile("" : : "r"(untouched));
	for_nobody();
}

static KEEP void deeper(void (*function)(void))
{
	char padding[64];

	__asm__ volatile("" : : "r"(padding));
	function();
}

static void one_round(void)
{
	nested();
	leaf();
	realigned(40);
	if (!setjmp(escape))
		deeper(abandon);
	over_the_remains();
}

WORKLOAD
{
	return rotate_everywhere(ROTATE_MS);
}
