/*
 * A waiter times out on a mutex, and cannot run again until the holder has released it: both are on
 * one CPU, and the holder has a real-time priority. Exits with 77 if it may not have that.
 */
#include "../spin.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

pthread_mutex_t cache_mu = PTHREAD_MUTEX_INITIALIZER;

static atomic_bool is_done;

static void *take_with_timeouts(void *unused)
{
	while (!is_done) {
		struct timespec limit;

		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_nsec += 3000000;
		limit.tv_sec += limit.tv_nsec / 1000000000;
		limit.tv_nsec %= 1000000000;
		if (pthread_mutex_timedlock(&cache_mu, &limit))
			continue;
		pthread_mutex_unlock(&cache_mu);
		usleep(5000);
	}
	return unused;
}

KEEP static void refresh(void)
{
	pthread_mutex_lock(&cache_mu);
	usleep(50000);
	SPIN_MS(5);
	pthread_mutex_unlock(&cache_mu);
}

int main(void)
{
	pthread_t waiter;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		return 1;
	pthread_create(&waiter, NULL, take_with_timeouts, NULL);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return 77;
	for (int i = 0; i < 15; i++) {
		refresh();
		usleep(30000);
	}
	is_done = true;
	return pthread_join(waiter, NULL);
}
