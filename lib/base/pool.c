#include "lib/base/pool.h"

#include "lib/base/alloc.h"
#include "lib/base/thread.h"

#include <sched.h>
#include <stdatomic.h>

enum {
	ITEMS_PER_TURN = 8
};

struct pool {
	size_t size, started;
	pthread_t threads[MAX_WORKERS];

	pthread_mutex_t lock; /* guards the rest, but for `next_item` */
	pthread_cond_t wakeup, done;
	size_t vacancies; /* how many more threads may join the job */
	size_t joined, working;
	bool is_ending;
	pool_task *task;
	void *context;
	size_t items;
	_Atomic size_t next_item;
};

static void work(struct pool *p, size_t worker)
{
	for (size_t first; (first = atomic_fetch_add(&p->next_item, ITEMS_PER_TURN)) < p->items;)
		for (size_t item = first; item < MIN(first + ITEMS_PER_TURN, p->items); item++)
			p->task(p->context, item, worker);
}

static void *serve(void *pool)
{
	struct pool *p = pool;

	pthread_mutex_lock(&p->lock);
	while (!p->is_ending) {
		if (!p->vacancies) {
			pthread_cond_wait(&p->wakeup, &p->lock);
			continue;
		}

		size_t worker = ++p->joined;

		p->vacancies--;
		p->working++;
		pthread_mutex_unlock(&p->lock);
		work(p, worker);
		pthread_mutex_lock(&p->lock);
		if (!--p->working)
			pthread_cond_signal(&p->done);
	}
	pthread_mutex_unlock(&p->lock);
	return NULL;
}

size_t workers_or_default(size_t workers)
{
	cpu_set_t cpus;

	if (!workers)
		workers =
			sched_getaffinity(0, sizeof(cpus), &cpus) ? MAX_WORKERS : CPU_COUNT(&cpus);
	return MIN(workers, (size_t)MAX_WORKERS);
}

struct pool *pool_new(size_t workers)
{
	struct pool *p = xmalloc(sizeof(*p));

	*p = (struct pool){ .size = workers_or_default(workers),
			    .lock = PTHREAD_MUTEX_INITIALIZER,
			    .wakeup = PTHREAD_COND_INITIALIZER,
			    .done = PTHREAD_COND_INITIALIZER };
	return p;
}

size_t pool_size(const struct pool *p)
{
	return p->size;
}

void pool_run(struct pool *p, size_t workers, size_t items, pool_task *task, void *context)
{
	size_t helpers = MIN(MAX(workers, 1), p->size) - 1;

	while (p->started < helpers &&
	       !thread_start(&p->threads[p->started], "prof-worker", serve, p))
		p->started++;
	pthread_mutex_lock(&p->lock);
	p->task = task;
	p->context = context;
	p->items = items;
	p->next_item = p->joined = 0;
	p->vacancies = helpers;
	pthread_mutex_unlock(&p->lock);
	for (size_t i = 0; i < helpers; i++)
		pthread_cond_signal(&p->wakeup);
	work(p, 0);
	/* A thread that has not woken by now is not waited for. */
	pthread_mutex_lock(&p->lock);
	p->vacancies = 0;
	while (p->working)
		pthread_cond_wait(&p->done, &p->lock);
	pthread_mutex_unlock(&p->lock);
}

void pool_free(struct pool *p)
{
	if (!p)
		return;
	pthread_mutex_lock(&p->lock);
	p->is_ending = true;
	pthread_cond_broadcast(&p->wakeup);
	pthread_mutex_unlock(&p->lock);
	for (size_t i = 0; i < p->started; i++)
		pthread_join(p->threads[i], NULL);
	free(p);
}
