/*
 * dispatch() ends in a jump through a pointer, to a handler that takes 2 ms. With -DLIBRARY this
 * file is only dispatch(), and with -DCALLER only the rest.
 */
#include "../spin.h"

#include <cstdio>
#include <unistd.h>

extern "C" {
long dispatch(long (*handler)(long), long number);

#ifndef CALLER
KEEP long dispatch(long (*handler)(long), long number)
{
	return handler(number);
}
#endif

#ifndef LIBRARY
KEEP long do_reply(long number)
{
	usleep(2000);
	return number * 100;
}

KEEP long refuse(long number)
{
	if (number % 2)
		throw number;
	usleep(2000);
	return 7;
}

KEEP long count_down(long number)
{
	return number ? dispatch(count_down, number - 1) : 0;
}
}

/* The catch block rejoins at the instruction after the call. */
KEEP void ignore_refusal()
{
	try {
		dispatch(refuse, 1);
	} catch (long) {
		usleep(2000);
	}
	usleep(1);
}

/* Without arguments, of its 10 calls, 2 throw, and 1 is itself through a pointer. */
int main(int argc, char **)
{
	if (argc > 1) {
		ignore_refusal();
		printf("%ld\n", dispatch(count_down, 4));
		return 0;
	}

	long (*volatile unnamed)(long (*)(long), long) = dispatch;
	long sum = 0;

	for (long i = 1; i <= 5; i++)
		sum += dispatch(do_reply, i);
	for (volatile long i = 1; i <= 4; i = i + 1) {
		try {
			sum += dispatch(refuse, i);
		} catch (long) {
			sum++;
		}
	}
	printf("%ld\n", sum + unnamed(do_reply, 6));
	return 0;
#endif
}
