/*
 * Usage: contended mutex|rwlock|heap|long|timed|shared|hot|kinds
 * refresh() holds a lock for 40 ms at a time, half of it asleep, while four workers handle
 * requests that need it. It prints the nanoseconds that the workers have spent taking that lock.
 */
#include "../spin.h"

#include <poll.h>
#include <prof/labels.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	WORKERS = 4
};

pthread_mutex_t cache_mu = PTHREAD_MUTEX_INITIALIZER, pool_mu = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static pthread_mutex_t *mutex = &cache_mu;
static bool is_rwlock, is_timed;
static atomic_bool is_done;
static atomic_long requests, waited_ns;
static int sleep_us = 20000;

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP static void flush_to_disk(void)
{
	usleep(sleep_us);
}

KEEP static void rebuild_index(void)
{
	SPIN_MS(20);
}

/* If sibling calls are optimised, the unlocking leaves no frame of this function. */
KEEP static void refresh(void)
{
	pthread_mutex_lock(mutex);
	rebuild_index();
	flush_to_disk();
	pthread_mutex_unlock(mutex);
}

KEEP static void refresh_table(void)
{
	pthread_rwlock_wrlock(&table_lock);
	rebuild_index();
	flush_to_disk();
	pthread_rwlock_unlock(&table_lock);
}

static struct timespec soon(void)
{
	long ns = now_ns(CLOCK_REALTIME) + 5000000;

	return (struct timespec){ ns / 1000000000, ns % 1000000000 };
}

KEEP static void cache_get(void)
{
	long start_ns = now_ns(CLOCK_MONOTONIC);
	struct timespec limit;

	if (is_rwlock)
		pthread_rwlock_rdlock(&table_lock);
	else if (!is_timed)
		pthread_mutex_lock(mutex);
	else
		do
			limit = soon();
		while (pthread_mutex_timedlock(mutex, &limit));
	waited_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
	if (is_rwlock)
		pthread_rwlock_unlock(&table_lock);
	else
		pthread_mutex_unlock(mutex);
}

KEEP static void slow_path(void)
{
	SPIN_MS(25);
}

KEEP static void handle_request(long id)
{
	cache_get();
	SPIN_STEPS(50000);
	if (id % 400 == 0)
		slow_path();
}

static void *serve(void *unused)
{
	PROF_SCOPE_STR("tenant", "acme");
	while (!is_done) {
		handle_request(++requests);
		usleep(1000);
	}
	return unused;
}

KEEP static void *idle_in_pool(void *unused)
{
	pthread_mutex_lock(&pool_mu);
	while (!is_done)
		pthread_cond_wait(&has_work, &pool_mu);
	pthread_mutex_unlock(&pool_mu);
	return unused;
}

static void refresh_often(int times)
{
	PROF_SCOPE_STR("tenant", "globex");
	for (int i = 0; i < times; i++) {
		usleep(200000);
		if (is_rwlock)
			refresh_table();
		else
			refresh();
	}
}

/* Yielding while it holds the lock makes every other thread block on it, thousands of times a
 * second. */
KEEP static void *hammer(void *unused)
{
	for (int i = 0; i < 20000; i++) {
		long start_ns = now_ns(CLOCK_MONOTONIC);

		pthread_mutex_lock(mutex);
		waited_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
		SPIN_STEPS(20000);
		sched_yield();
		pthread_mutex_unlock(mutex);
		sched_yield();
	}
	return unused;
}

static int hammer_together(void)
{
	pthread_t threads[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], NULL, hammer, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", (long)waited_ns);
	return 0;
}

static int channel[2], sockets[2];

#define WAITER(name, call)          \
	KEEP static void name(void) \
	{                           \
		char byte = 0;      \
		if ((call) < byte)  \
			exit(1);    \
	}

WAITER(read_pipe, read(channel[0], &byte, 1))
WAITER(read_socket, read(sockets[0], &byte, 1))
WAITER(poll_nothing, poll(NULL, 0, 100))
WAITER(await_child, wait(NULL))
WAITER(feed_pipe, write(channel[1], &byte, 1))
WAITER(feed_socket, write(sockets[1], &byte, 1))

static int wait_in_every_way(void)
{
	if (pipe(channel) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		return 1;
	if (!fork()) {
		PROF_SCOPE_STR("tenant", "globex");
		usleep(300000);
		feed_pipe();
		usleep(300000);
		feed_socket();
		usleep(500000);
		_exit(0);
	}
	read_pipe();
	read_socket();
	for (int i = 0; i < 3; i++)
		poll_nothing();
	await_child();
	return 0;
}

/* The holder is a second process. */
static void share_mutex(void)
{
	pthread_mutexattr_t attributes;

	mutex = mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &attributes);
	if (fork())
		return;
	refresh_often(10);
	_exit(0);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "mutex";
	pthread_t threads[2 * WORKERS];

	if (!strcmp(mode, "kinds"))
		return wait_in_every_way();
	if (!strcmp(mode, "hot"))
		return hammer_together();
	is_rwlock = !strcmp(mode, "rwlock");
	is_timed = !strcmp(mode, "timed");
	if (!strcmp(mode, "heap") && !(mutex = calloc(1, sizeof(*mutex))))
		return 1;
	if (!strcmp(mode, "long"))
		sleep_us = 2500000;
	if (!strcmp(mode, "shared"))
		share_mutex();
	for (int i = 0; i < 2 * WORKERS; i++)
		pthread_create(&threads[i], NULL, i < WORKERS ? serve : idle_in_pool, NULL);
	if (!strcmp(mode, "shared"))
		wait(NULL);
	else
		refresh_often(!strcmp(mode, "long") ? 1 : 6);
	pthread_mutex_lock(&pool_mu);
	is_done = true;
	pthread_mutex_unlock(&pool_mu);
	pthread_cond_broadcast(&has_work);
	for (int i = 0; i < 2 * WORKERS; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", (long)waited_ns);
	return 0;
}
