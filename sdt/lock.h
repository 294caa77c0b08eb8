/*
 * Serializes writers of a marker cache with flock() on a file next to it. Anyone who can open the
 * lock file can block the others, so it has mode 0600, belongs to the folder's owner, and exists
 * only while the lock is held.
 */
#pragma once

#include "lib/base/error.h"

struct sdt_lock {
	const char *folder; /* borrowed */
	struct notifier notifier;
	uint64_t timeout_ns; /* 0 means half a minute */

	bool is_held;
	int folder_fd, fd;
};

/* A lock for the cache in `folder`, not yet held. */
static inline struct sdt_lock sdt_lock_of(const char *folder, struct notifier notifier)
{
	return (struct sdt_lock){ .folder = folder, .notifier = notifier };
}

/* Creates the folder and takes the lock. If it is busy, says so and waits up to `timeout_ns`. */
struct error *sdt_lock_take(struct sdt_lock *lock);

/* Does nothing unless the lock is held. */
void sdt_lock_release(struct sdt_lock *lock);
