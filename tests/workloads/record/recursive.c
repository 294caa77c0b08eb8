/* Functions that are on the stack many times: one that calls itself, and a pair. */
#include "../spin.h"

KEEP static long fibonacci(long n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void pong(int depth);

KEEP static void ping(int depth)
{
	pong(depth);
}

KEEP static void pong(int depth)
{
	if (depth)
		ping(depth - 1);
	else
		SPIN_MS(150);
}

int main(void)
{
	while (THREAD_CPU_MS() < 150)
		fibonacci(25);
	ping(10);
	return 0;
}
