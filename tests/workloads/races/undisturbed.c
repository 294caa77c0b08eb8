/*
 * Usage: undisturbed blocked|open ROUNDS
 * A thread, with all signals blocked or none, works between system calls that a tracer could
 * disturb. It prints what went wrong. ROUNDS of 0 only works, for ever.
 */
#include "../spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile long counts[64];
static char sent[1 << 18], received[1 << 16];
static int ends[2], blocks;
static long rounds;

KEEP static void work(void)
{
	for (long i = 0; i < 2000000; i++)
		counts[i % 64]++;
}

static void *run(void *unused)
{
	int poller = epoll_create1(0);
	struct epoll_event event;
	sigset_t mask;

	sigfillset(&mask);
	pthread_sigmask(blocks ? SIG_BLOCK : SIG_UNBLOCK, &mask, NULL);
	while (!rounds)
		work();
	for (long round = 0; round < rounds; round++) {
		work();
		if (write(ends[1], sent, sizeof(sent)) != sizeof(sent))
			puts("a write was cut short");
		work();
		if (epoll_wait(poller, &event, 1, 10))
			puts("epoll_wait() failed");
		pthread_sigmask(SIG_BLOCK, NULL, &mask);
		if (sigismember(&mask, SIGURG) != blocks)
			puts("the signal mask has changed");
		if (!sigpending(&mask) && sigismember(&mask, SIGURG))
			puts("a signal is pending");
	}
	close(ends[1]);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 3 || pipe(ends))
		return 2;
	blocks = !strcmp(argv[1], "blocked");
	rounds = strtol(argv[2], NULL, 10);
	pthread_create(&other, NULL, run, NULL);
	while (read(ends[0], received, sizeof(received)) > 0)
		usleep(2000);
	return pthread_join(other, NULL);
}
