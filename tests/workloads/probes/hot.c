/* Spends nearly all its time in the probes on one small function. */
#include "nap.h"

static volatile long sink;

APART long tiny(long n)
{
	return n + 1;
}

APART long framed(long n)
{
	return tiny(n) + n;
}

APART void drive(long calls)
{
	for (long n = 0; n < calls; n++)
		sink = framed(n);
}

int main(int argc, char **argv)
{
	drive(strtol(argv[argc - 1], NULL, 10));
	return 0;
}
