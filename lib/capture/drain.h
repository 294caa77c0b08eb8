/* Private to lib/capture: the thread that does nothing but move records from rings to a queue. */
#pragma once

#include "lib/capture/descriptors.h"
#include "lib/capture/queue.h"

struct drain;

/*
 * Starts the thread. It ends by itself once every target has exited, and its last queue_push() has
 * a `complete_ns` of UINT64_MAX.
 */
struct error *drain_start(struct descriptors *descriptors, struct queue *queue, struct drain **out);

/* See capture_limit_delay(). */
void drain_limit_delay(struct drain *drain, uint64_t delay_ns);

/* Asks the thread to empty the rings once more and end. */
void drain_stop(struct drain *drain);

void drain_free(struct drain *drain);
