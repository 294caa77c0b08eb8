/* Worker threads that share the items of one job with their caller. They start when first needed.
 */
#pragma once

#include <stddef.h>

enum {
	MAX_WORKERS = 16
};

struct pool;

/* `workers` counts the caller. 0 means one for each CPU that we may use. */
size_t workers_or_default(size_t workers);

struct pool *pool_new(size_t workers);
void pool_free(struct pool *pool);

size_t pool_size(const struct pool *pool);

/* `worker` is below MAX_WORKERS, and differs between calls that run at the same time. */
typedef void pool_task(void *context, size_t item, size_t worker);

/* Calls `task` for each item, on up to `workers` threads, and returns when all are done. */
void pool_run(struct pool *pool, size_t workers, size_t items, pool_task *task, void *context);
