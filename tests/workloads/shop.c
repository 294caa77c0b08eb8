/*
 * Usage: shop [ROUNDS]
 * Serves orders, for ever by default. A round is three orders for "acme", which are priced, and one
 * for "globex", which is shipped. Each takes the same time in checksum(), and fires shop:order.
 */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

KEEP static void checksum(void)
{
	SPIN_STEPS(3000000); /* the long loop */
	SPIN_STEPS(1000000); /* the short loop */
}

KEEP static void take_order(const char *tenant)
{
	DTRACE_PROBE1(shop, order, tenant);
	checksum();
}

KEEP static void price_order(void)
{
	take_order("acme");
}

KEEP static void ship_order(void)
{
	take_order("globex");
}

KEEP static void sweep_floor(void)
{
	SPIN_STEPS(2000000);
}

static void *janitor(void *unused)
{
	pthread_setname_np(pthread_self(), "janitor掃除");
	for (;;) {
		sweep_floor();
		usleep(20000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
	pthread_t thread;

	pthread_create(&thread, NULL, janitor, NULL);
	puts("\033[2Jshop is open");
	fflush(stdout);
	for (long round = 0; round != rounds; round++) {
		for (int i = 0; i < 3; i++)
			price_order();
		ship_order();
		usleep(5000);
	}
	return 0;
}
