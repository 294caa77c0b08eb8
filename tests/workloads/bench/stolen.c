/*
 * Usage: stolen FRAMES BYTES_EACH SECONDS
 * Polls the clock beneath that many frames, and prints how many nanoseconds it lost to interrupts.
 * A longer gap means that another process ran on the CPU, and is left out.
 */
#include "../spin.h"

#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	SHORTEST_GAP_NS = 500,
	LONGEST_GAP_NS = 100000
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP static uint64_t watch(uint64_t duration_ns)
{
	uint64_t stolen_ns = 0;

	for (uint64_t run_ns = 0, last_ns = now_ns(); run_ns < duration_ns;) {
		uint64_t gap_ns = now_ns() - last_ns;

		last_ns += gap_ns;
		if (gap_ns > LONGEST_GAP_NS)
			continue;
		run_ns += gap_ns;
		stolen_ns += gap_ns > SHORTEST_GAP_NS ? gap_ns : 0;
	}
	return stolen_ns;
}

KEEP static uint64_t descend(long frames, size_t size, uint64_t duration_ns)
{
	char *locals = memset(alloca(size), 0, size);
	uint64_t stolen_ns = frames ? descend(frames - 1, size, duration_ns) : watch(duration_ns);

	__asm__ volatile("" : : "r"(locals) : "memory");
	return stolen_ns;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	printf("%llu\n",
	       (unsigned long long)descend(strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10),
					   (uint64_t)(1e9 * strtod(argv[3], NULL))));
	return 0;
}
