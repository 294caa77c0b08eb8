/* Spends the given CPU milliseconds in a function whose name -DHOT sets, to tell builds apart. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>

#ifndef HOT
#define HOT hot
#endif

static KEEP void HOT(long ms)
{
	SPIN_MS(ms);
}

int main(int argc, char **argv)
{
	puts("ready");
	fflush(stdout);
	HOT(argc > 1 ? strtol(argv[1], NULL, 10) : 100);
	return 0;
}
