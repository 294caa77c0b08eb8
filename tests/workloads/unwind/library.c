/* A library whose entry point can be renamed with -DENTRY=NAME. */
#include "../spin.h"

#ifndef ENTRY
#define ENTRY library_work
#endif

void ENTRY(void);
void library_idle(void);

void library_idle(void)
{
}

static KEEP void hidden_spin(void)
{
	SPIN_MS(100);
}

void ENTRY(void)
{
	hidden_spin();
}
