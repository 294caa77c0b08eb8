#include "lib/capture/queue.h"

#include <sys/eventfd.h>

enum {
	MAX_SPARES = 16
};

struct error *queue_init(struct queue *queue)
{
	*queue = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	return queue->ready_fd < 0 ? error_from_errno(errno, "cannot create an event descriptor")
				   : NULL;
}

void queue_release(struct queue *queue)
{
	record_blocks_free(queue->first);
	record_blocks_free(queue->spare);
	drop_fd(&queue->ready_fd);
}

static struct record_block *take_back_last(struct queue *queue)
{
	struct record_block *block = queue->last, *before = NULL;

	for (struct record_block *b = queue->first; b != block; b = b->next)
		before = b;
	*(before ? &before->next : &queue->first) = NULL;
	queue->last = before;
	/* The consumer cannot take this block's records now, so `complete_ns` no longer holds. */
	queue->complete_ns = 0;
	return block;
}

struct record_block *queue_get_block(struct queue *queue)
{
	struct record_block *block = NULL;

	pthread_mutex_lock(&queue->lock);
	/*
	 * Reuse a partly filled block, or each small batch would take one while the consumer is
	 * busy.
	 */
	if (queue->last && queue->last != queue->first &&
	    queue->last->used < RECORD_BLOCK_SIZE * 3 / 4) {
		block = take_back_last(queue);
	} else {
		queue->in_flight++;
		if (queue->spare) {
			block = queue->spare;
			queue->spare = MOVE(block->next);
			queue->spare_count--;
		}
	}
	pthread_mutex_unlock(&queue->lock);
	return block ?: record_block_new();
}

void queue_push(struct queue *queue, struct record_block *block, uint64_t complete_ns)
{
	pthread_mutex_lock(&queue->lock);
	if (block) {
		*(queue->last ? &queue->last->next : &queue->first) = block;
		queue->last = block;
	}
	queue->complete_ns = MAX(queue->complete_ns, complete_ns);
	pthread_mutex_unlock(&queue->lock);
	if (complete_ns)
		eventfd_write(queue->ready_fd, 1);
}

size_t queue_backlog(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);

	size_t blocks = queue->in_flight;

	pthread_mutex_unlock(&queue->lock);
	return blocks * RECORD_BLOCK_SIZE;
}

struct record_block *queue_take(struct queue *queue, uint64_t *complete_ns)
{
	eventfd_t count;

	eventfd_read(queue->ready_fd, &count);
	pthread_mutex_lock(&queue->lock);

	struct record_block *list = MOVE(queue->first);

	queue->last = NULL;
	*complete_ns = queue->complete_ns;
	pthread_mutex_unlock(&queue->lock);
	return list;
}

void queue_recycle(struct queue *queue, struct record_block *list)
{
	struct record_block *surplus = NULL;

	pthread_mutex_lock(&queue->lock);
	while (list) {
		struct record_block *block = list;
		struct record_block **home =
			queue->spare_count < MAX_SPARES ? &queue->spare : &surplus;

		list = block->next;
		block->next = *home;
		*home = block;
		queue->spare_count += home == &queue->spare;
		queue->in_flight--;
	}
	pthread_mutex_unlock(&queue->lock);
	record_blocks_free(surplus);
}
