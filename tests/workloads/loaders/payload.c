/* A library that needs no relocation, for loader.c. Link it with -nostdlib -e payload_entry. */
#include "../spin.h"

void payload_entry(void);

static KEEP void payload_local(void)
{
	SPIN_STEPS(1000000);
}

void payload_entry(void)
{
	payload_local();
}
