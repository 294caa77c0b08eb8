/*
 * Private to lib/file/perf: passes blocks of records from the code that reads a file to the code
 * that uses them. The reader may have a thread of its own. Either way, the consumer runs on the
 * caller's thread and gets the same blocks in the same order.
 */
#pragma once

#include "lib/record/order.h"

#include <pthread.h>

struct read_ahead;

typedef struct error *block_producer(void *context);

/* It owns the block, until it passes that to read_ahead_recycle(). */
typedef struct error *block_consumer(struct read_ahead *ahead, struct record_block *block);

struct read_ahead {
	block_consumer *consume;
	block_producer *produce;
	void *context;
	bool is_threaded;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct record_block *first, *last, *spare;
	size_t unconsumed; /* those in the queue, and the one that the consumer is working on */
	bool has_ended, is_cancelled;
	struct error *error; /* the producer's */
};

void read_ahead_init(struct read_ahead *ahead, block_consumer *consume);
void read_ahead_release(struct read_ahead *ahead);

/* Returns when `produce` has ended and its blocks are consumed, or with the first error. */
struct error *read_ahead_run(struct read_ahead *ahead, bool may_use_thread, block_producer *produce,
			     void *context);

/* For the producer. It waits while it is far ahead and no block is spare. */
struct record_block *read_ahead_get_block(struct read_ahead *ahead);
struct error *read_ahead_put(struct read_ahead *ahead, struct record_block *block);

/* For the producer. From this call until its next put, it may change what the consumer uses. */
void read_ahead_wait(struct read_ahead *ahead);

/* For the consumer. Returns the length of the list. */
size_t read_ahead_recycle(struct read_ahead *ahead, struct record_block *list);
