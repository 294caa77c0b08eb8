/* The C side of gostacks. */
#include "../spin.h"

void calledBack(void);
void c_plain(void);
void c_busy(void);
void c_calls_back(void);

static volatile int calls;

static KEEP void c_leaf(void)
{
	SPIN_STEPS(2000000);
}

KEEP void c_plain(void)
{
	c_leaf();
	calls++;
}

/* Like most optimised C of any size, this has another use for the frame pointer's register. */
KEEP void c_busy(void)
{
#ifdef __x86_64__
	__asm__ volatile("mov $1, %%ebp" : : : "rbp");
#endif
	c_leaf();
	calls++;
}

KEEP void c_calls_back(void)
{
	calledBack();
	calls++;
}
