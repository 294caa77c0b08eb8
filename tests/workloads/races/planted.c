/*
 * Usage: planted counter|flag|lazy|heap|array|box racy|fixed SECONDS
 * Two threads share a variable, with a data race, or with a mutex or an atomic.
 */
#include "../spin.h"

#include <prof/labels.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

long hits, ready, table[4], *cache, *account;
atomic_long atomic_ready;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_fixed;
static const char *mode;
static time_t end;

KEEP static void count(void)
{
	hits++;
}

KEEP static long toggle(long turn)
{
	if (is_fixed)
		atomic_store_explicit(&atomic_ready, turn, memory_order_release);
	else
		ready = turn;
	return is_fixed ? atomic_load(&atomic_ready) : ready;
}

KEEP static void fill_lazily(long turn)
{
	if (!cache)
		cache = table;
	else if (turn % 16 == 0)
		cache = NULL;
}

KEEP static void add_to(long *sum)
{
	++*sum;
}

struct box {
	long plain;
	atomic_long atomic;
} * box;

KEEP static void put(struct box *into, long turn)
{
	if (is_fixed)
		atomic_store_explicit(&into->atomic, turn, memory_order_release);
	else
		into->plain = turn;
}

static void *work(void *tenant)
{
	PROF_SCOPE_STR("tenant", tenant);
	for (long turn = 0; time(NULL) < end; turn++) {
		bool locks = is_fixed && *mode != 'f' && *mode != 'b';

		SPIN_STEPS(20000);
		if (locks)
			pthread_mutex_lock(&mutex);
		if (*mode == 'c')
			count();
		else if (*mode == 'f')
			toggle(turn);
		else if (*mode == 'b')
			put(box, turn);
		else if (*mode == 'l')
			fill_lazily(turn);
		else
			add_to(*mode == 'h' ? account : &table[turn % 4]);
		if (locks)
			pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 4)
		return 2;
	mode = argv[1];
	is_fixed = !strcmp(argv[2], "fixed");
	end = time(NULL) + strtol(argv[3], NULL, 10);
	account = calloc(1, sizeof(*account));
	box = calloc(1, sizeof(*box));
	pthread_create(&other, NULL, work, "acme");
	work("globex");
	return pthread_join(other, NULL);
}
