/*
 * Usage: waits [FILE]
 * Threads that sleep, work and compete for one CPU. Each prints its id and its lifetime in ns.
 * With FILE, it only opens that FIFO, and so waits until someone writes to it.
 */
#include "spin.h"

#include <fcntl.h>
#include <prof/labels.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

PROF_DEFINE_STR(waits_for);

struct job {
	void (*run)(void);
	uint64_t born_ns;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static KEEP void nap(void)
{
	PROF_SCOPE_STR("tenant", "acme");
	PROF_SET(waits_for, "timer");
	usleep(50000);
	PROF_CLEAR(waits_for);
}

static KEEP void sleeper(void)
{
	for (int i = 0; i < 20; i++) {
		nap();
		SPIN_MS(10);
	}
}

static KEEP void worker(void)
{
	SPIN_MS(500);
}

static KEEP void await_writer(const char *path)
{
	close(open(path, O_RDONLY));
}

static void *live(void *argument)
{
	const struct job *job = argument;

	job->run();
	printf("{\"tid\": %d, \"ns\": %lu}\n", gettid(), now_ns() - job->born_ns);
	return NULL;
}

int main(int argc, char **argv)
{
	struct job jobs[] = { { sleeper, 0 }, { worker, 0 }, { worker, 0 } };
	pthread_t threads[3];
	cpu_set_t one = { 0 };

	if (argc > 1) {
		await_writer(argv[1]);
		return 0;
	}
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 0; i < 3; i++) {
		jobs[i].born_ns = now_ns();
		pthread_create(&threads[i], NULL, live, &jobs[i]);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
