#include "lib/file/perf/read_ahead.h"

#include "lib/base/thread.h"

enum {
	NEW_BLOCKS_AHEAD = 4
};

void read_ahead_init(struct read_ahead *a, block_consumer *consume)
{
	*a = (struct read_ahead){ .consume = consume,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER };
}

void read_ahead_release(struct read_ahead *a)
{
	record_blocks_free(MOVE(a->first));
	record_blocks_free(MOVE(a->spare));
}

static void announce_and_unlock(struct read_ahead *a)
{
	pthread_mutex_unlock(&a->lock);
	pthread_cond_signal(&a->changed);
}

struct record_block *read_ahead_get_block(struct read_ahead *a)
{
	pthread_mutex_lock(&a->lock);
	while (!a->spare && a->unconsumed >= NEW_BLOCKS_AHEAD && !a->is_cancelled)
		pthread_cond_wait(&a->changed, &a->lock);

	struct record_block *block = a->spare;

	if (block)
		a->spare = MOVE(block->next);
	pthread_mutex_unlock(&a->lock);
	return block ?: record_block_new();
}

struct error *read_ahead_put(struct read_ahead *a, struct record_block *block)
{
	if (!a->is_threaded)
		return a->consume(a, block);
	pthread_mutex_lock(&a->lock);

	bool is_cancelled = a->is_cancelled;

	*(a->first ? &a->last->next : &a->first) = block;
	a->last = block;
	a->unconsumed++;
	announce_and_unlock(a);
	return is_cancelled ? error_new(ERROR_FAILED, "reading was cancelled") : NULL;
}

void read_ahead_wait(struct read_ahead *a)
{
	pthread_mutex_lock(&a->lock);
	while (a->unconsumed && !a->is_cancelled)
		pthread_cond_wait(&a->changed, &a->lock);
	pthread_mutex_unlock(&a->lock);
}

size_t read_ahead_recycle(struct read_ahead *a, struct record_block *list)
{
	size_t count = 0;

	if (!list)
		return 0;
	pthread_mutex_lock(&a->lock);
	for (struct record_block *block; (block = list); count++) {
		list = block->next;
		block->next = a->spare;
		a->spare = block;
	}
	announce_and_unlock(a);
	return count;
}

static void *run_producer(void *ahead)
{
	struct read_ahead *a = ahead;
	struct error *err = a->produce(a->context);

	pthread_mutex_lock(&a->lock);
	a->error = err;
	a->has_ended = true;
	announce_and_unlock(a);
	return NULL;
}

/* NULL after the last one. */
static struct record_block *next_block(struct read_ahead *a)
{
	pthread_mutex_lock(&a->lock);
	while (!a->first && !a->has_ended)
		pthread_cond_wait(&a->changed, &a->lock);

	struct record_block *block = a->first;

	if (block)
		a->first = MOVE(block->next);
	pthread_mutex_unlock(&a->lock);
	return block;
}

struct error *read_ahead_run(struct read_ahead *a, bool may_use_thread, block_producer *produce,
			     void *context)
{
	struct error *err = NULL;
	pthread_t thread;

	a->produce = produce;
	a->context = context;
	a->is_threaded = may_use_thread;
	if (!may_use_thread || thread_start(&thread, "prof-reader", run_producer, a)) {
		a->is_threaded = false;
		return produce(context);
	}
	for (struct record_block *block; !err && (block = next_block(a));) {
		err = a->consume(a, block);
		pthread_mutex_lock(&a->lock);
		a->unconsumed--;
		a->is_cancelled = err != NULL;
		announce_and_unlock(a);
	}
	pthread_join(thread, NULL);

	SCOPED(drop_error) struct error *reading = MOVE(a->error);

	return err ?: MOVE(reading);
}
