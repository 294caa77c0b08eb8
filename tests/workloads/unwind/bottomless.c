/* Usage: bottomless DEPTH MS. Spins beneath that many frames of the smallest size. */
#include "../spin.h"

#include <stdlib.h>

static long spin_ms;

static KEEP void at_the_bottom(void)
{
	SPIN_MS(spin_ms);
}

static KEEP void descend(long depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		descend(depth - 1);
	else
		at_the_bottom();
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	spin_ms = strtol(argv[2], NULL, 10);
	descend(strtol(argv[1], NULL, 10));
	return 0;
}
