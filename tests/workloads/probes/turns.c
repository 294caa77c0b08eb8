/*
 * Usage: turns ROUNDS
 * big() and small() take turns at calling take(), at a system call, and at a page fault. Of the
 * sizes that take() gets, big() has 4,096 a round and small() 16; rare() has 10 MB four times in
 * all.
 */
#include "../spin.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static char *pages;

static KEEP void take(long size)
{
	__asm__ volatile("" : : "r"(size));
}

static inline __attribute__((always_inline)) void turn(long size)
{
	take(size);
	syscall(SYS_getppid);
	(void)*(volatile char *)pages;
	pages += 4096;
}

static KEEP void big(void)
{
	turn(4096);
}

static KEEP void small(void)
{
	turn(16);
}

static KEEP void rare(long size)
{
	take(size);
}

int main(int argc, char **argv)
{
	long rounds = strtol(argv[argc - 1], NULL, 10);

	pages = mmap(NULL, rounds * 2 * 4096 + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, rounds * 2 * 4096, MADV_NOHUGEPAGE);
	for (long i = 0; i < rounds; i++) {
		big();
		small();
		if (i % (rounds / 4) == 7)
			rare(10000000);
	}
	/* With no rounds, the sizes add up to more than 64 bits hold. */
	for (int i = 0; !rounds && i < 5; i++)
		rare(1L << 62);
	return 0;
}
