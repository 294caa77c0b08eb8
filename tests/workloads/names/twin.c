/* Compile copies of it with -DENTRY=first and -DENTRY=second, and link them to twins.c. */
#include "../spin.h"

#ifndef ENTRY
#define ENTRY first
#endif

void ENTRY(void);

static inline __attribute__((always_inline)) void inlined(void) /* the inlined twin */
{
	SPIN_MS(25);
}

static KEEP void called(void) /* the called twin */
{
	SPIN_MS(25);
}

void ENTRY(void)
{
	inlined();
	called();
}
