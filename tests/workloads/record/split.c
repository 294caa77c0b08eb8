/* Usage: split MS [abort | STATUS]. Spends three quarters of that CPU time in three(). */
#include "../spin.h"

#include <stdlib.h>
#include <string.h>

KEEP static void three(void)
{
	SPIN_MS(30);
}

KEEP static void one(void)
{
	SPIN_MS(10);
}

KEEP static void work(long ms)
{
	for (; ms > 0; ms -= 40) {
		three();
		one();
	}
}

int main(int argc, char **argv)
{
	work(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	if (argc > 2 && !strcmp(argv[2], "abort"))
		abort();
	return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
