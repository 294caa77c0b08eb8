/* Spends nearly all its time in the probes on two small functions. Prints a turn's ns of CPU. */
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
	long calls = strtol(argv[argc - 1], NULL, 10);
	clock_t start = clock();

	drive(calls);
	printf("%ld\n", (clock() - start) * (1000000000 / CLOCKS_PER_SEC) / calls);
	return 0;
}
