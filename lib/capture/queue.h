/* Blocks of records on their way from the drain thread to the main thread. */
#pragma once

#include "lib/record/order.h"

#include <pthread.h>

struct queue {
	pthread_mutex_t lock;
	int ready_fd; /* readable when there is something to take */
	struct record_block *first, *last, *spare;
	size_t spare_count;
	size_t in_flight;     /* blocks that have been given out and not recycled */
	uint64_t complete_ns; /* no record older than this is still to come */
};

struct error *queue_init(struct queue *queue);
void queue_release(struct queue *queue);

/* For the producer: a block to fill, which may be the last one pushed if it is nearly empty. */
struct record_block *queue_get_block(struct queue *queue);

/* Appends `block`, which may be NULL. A nonzero `complete_ns` wakes the consumer. */
void queue_push(struct queue *queue, struct record_block *block, uint64_t complete_ns);

/* The bytes that the consumer has yet to give back. */
size_t queue_backlog(struct queue *queue);

/* For the consumer: all waiting blocks, oldest first. */
struct record_block *queue_take(struct queue *queue, uint64_t *complete_ns);
void queue_recycle(struct queue *queue, struct record_block *list);
