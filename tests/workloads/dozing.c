/*
 * Usage: dozing
 * While prof, its parent, is stopped, two threads switch so often that a ring overflows. One thread
 * sleeps all the while, and another wakes during the overflow, works, and sleeps somewhere else.
 * Prints how many nanoseconds each of those two slept.
 */
#include "spin.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static sem_t ping, pong, wake, finish;
static uint64_t through_ns, before_ns, after_ns;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static KEEP void *sleep_through(void *unused)
{
	through_ns = now_ns();
	sem_wait(&finish);
	through_ns = now_ns() - through_ns;
	return unused;
}

static KEEP void sleep_before(void)
{
	before_ns = now_ns();
	sem_wait(&wake);
	before_ns = now_ns() - before_ns;
}

static KEEP void sleep_after(void)
{
	volatile char deeper[256] = { 0 };

	after_ns = now_ns();
	sem_wait(&finish);
	after_ns = now_ns() - after_ns + deeper[0];
}

static void *move(void *unused)
{
	sleep_before();
	SPIN_MS(100);
	sleep_after();
	return unused;
}

static void *answer(void *unused)
{
	while (!sem_wait(&ping))
		sem_post(&pong);
	return unused;
}

int main(void)
{
	pthread_t sleeper, mover, partner;
	cpu_set_t one = { 0 };

	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	sem_init(&ping, 0, 0);
	sem_init(&pong, 0, 0);
	sem_init(&wake, 0, 0);
	sem_init(&finish, 0, 0);
	pthread_create(&sleeper, NULL, sleep_through, NULL);
	pthread_create(&mover, NULL, move, NULL);
	pthread_create(&partner, NULL, answer, NULL);
	sleep(1);

	kill(getppid(), SIGSTOP);
	for (int i = 0; i < 40000; i++) {
		sem_post(&ping);
		sem_wait(&pong);
	}
	sem_post(&wake);
	while (!__atomic_load_n(&after_ns, __ATOMIC_RELAXED))
		usleep(10000);
	usleep(500000);
	kill(getppid(), SIGCONT);

	sleep(2);
	sem_post(&finish);
	sem_post(&finish);
	pthread_join(sleeper, NULL);
	pthread_join(mover, NULL);
	printf("{\"through\": %lu, \"before\": %lu, \"after\": %lu}\n", through_ns, before_ns,
	       after_ns);
	return 0;
}
