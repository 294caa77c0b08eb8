/* Spends nearly all its time in the probes on two small functions, and prints the ns of a turn. */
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
	long calls = strtol(argv[argc - 1], NULL, 10), start_ns = now_ns();

	drive(calls);
	printf("%ld\n", (now_ns() - start_ns) / calls);
	return 0;
}
