/*
 * Usage: spike COUNT [SLOW]
 * Serves that many requests of a millisecond each, and one of them, by its number, in 600 ms.
 */
#include "../spin.h"

#include <stdlib.h>
#include <sys/sdt.h>

static KEEP void rebuild_index(void)
{
	SPIN_MS(600);
}

static KEEP void handle(int number, int slow)
{
	DTRACE_PROBE1(spike, request, number);
	SPIN_MS(1);
	if (number == slow) {
		DTRACE_PROBE(spike, rebuild);
		rebuild_index();
	}
}

int main(int argc, char **argv)
{
	for (int number = 0; number < atoi(argv[1]); number++)
		handle(number, argc > 2 ? atoi(argv[2]) : -1);
	return 0;
}
