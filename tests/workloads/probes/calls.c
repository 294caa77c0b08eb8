/* Functions with each shape of entry and exit that an optimiser makes. */
#include "nap.h"

#include <setjmp.h>
#include <string.h>

static jmp_buf escape;
static volatile long sink;

/* A tail call through the PLT. */
APART void nap(void)
{
	usleep(10000);
}

APART long fib(int n)
{
	long result = n < 2 ? n : fib(n - 1) + fib(n - 2);

	sink = result;
	return result;
}

APART __attribute__((cold)) long complain(long n)
{
	return sink += n;
}

/* It returns from its cold part for every tenth number. */
APART long chilly(long n)
{
	if (n % 10 == 0) {
		complain(n);
		return complain(n) * 3;
	}
	return n + 1;
}

APART long choose(long n)
{
	switch (n % 7) {
	case 0:
		return sink + 5;
	case 1:
		return sink * n;
	case 2:
		return sink - n;
	case 3:
		return chilly(1);
	case 4:
		return complain(n) ^
		       complain(1); /* only the switch's table leads to this cold part */
	case 5:
		return sink | n;
	default:
		return 0;
	}
}

APART void empty(void)
{
	__asm__ volatile("");
}

/* Its first instruction is the head of its loop. */
APART void spiral(volatile long *turns)
{
	while (--*turns)
		continue;
}

APART long is_odd(long n);

APART long is_even(long n)
{
	return n ? is_odd(n - 1) : 1;
}

APART long is_odd(long n)
{
	return n ? is_even(n - 1) : 0;
}

APART long dispatch(long (*function)(long), long n)
{
	return function(n);
}

APART long jumpy(long n)
{
	if (n % 4 == 0)
		longjmp(escape, 1);
	return n;
}

APART void spin_for(long ns)
{
	/* CPU time, so that a busy machine takes no samples away. */
	for (clock_t end = clock() + ns / (1000000000 / CLOCKS_PER_SEC); clock() < end;)
		continue;
}

APART long eight(int a, const char *b, long c, long d, long e, long f, long g, long h)
{
	return a + (long)strlen(b) + c + d + e + f + g + h;
}

static inline __attribute__((always_inline)) long vanished(long n)
{
	return n * sink + 3;
}

/* Called through a pointer once, and inlined once. */
static inline __attribute__((always_inline)) long halved(long n)
{
	return n * sink + 7;
}

APART __attribute__((noreturn)) void finish(long sum)
{
	printf("%ld\n", sum);
	exit(0);
}

static long leave_by_jumps(void)
{
	volatile long sum = 0;

	for (volatile long n = 1; n <= 100; n++)
		if (!setjmp(escape))
			sum += jumpy(n);
	return sum;
}

int main(void)
{
	void *(*volatile fill)(void *, int, size_t) = memset;
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	char from[777], to[777];
	long sum = fib(10) + is_even(20) + eight(-1, "two", 3, 4, 5, 6, 7, 8) + leave_by_jumps();

	spin_for(30000000);
	for (long n = 0; n < 100; n++) {
		long turns = 5;

		empty();
		spiral(&turns);
		fill(from, (int)n, sizeof(from));
		copy(to, from, sizeof(to));
		sum += chilly(n) + choose(n) + dispatch(is_odd, 0) + to[n] + turns;
	}
	sink = 1;
	time_naps(nap);
	finish(sum + vanished(sum) + halved(sum) + dispatch(halved, 1));
}
