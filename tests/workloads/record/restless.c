/*
 * Usage: restless forks COUNT | threads COUNT | user | exec PROGRAM ARGUMENT...
 * Works in before(), does one of those things, and works in after(). Threads wait for ever.
 */
#include "../spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP static void before(void)
{
	SPIN_MS(60);
}

KEEP static void after(void)
{
	SPIN_MS(60);
}

KEEP static void in_child(long number)
{
	if (number % 500 == 0)
		SPIN_MS(20);
	_exit(0);
}

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t thread;

	before();
	if (!strcmp(argv[1], "exec"))
		return execv(argv[2], argv + 2);
	if (!strcmp(argv[1], "user") && (setgid(65534) || setuid(65534)))
		return 1;
	for (long i = 0; i < count; i++)
		if (!strcmp(argv[1], "threads"))
			pthread_create(&thread, NULL, wait_for_ever, NULL);
		else if (fork())
			wait(NULL);
		else
			in_child(i);
	after();
	if (!strcmp(argv[1], "threads") && dprintf(STDOUT_FILENO, "ready\n"))
		pause();
	return 0;
}
