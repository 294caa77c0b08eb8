/*
 * Those who change a marker cache take turns by locking a file beside it. Whoever can open that
 * file can hold the others up, so only the folder's owner can, and it is there only while in use.
 */
#pragma once

#include "lib/base/error.h"

/* Set the first group and leave the rest zero. */
struct sdt_lock {
	const char *folder; /* borrowed */
	struct notifier notifier;
	uint64_t patience_ns; /* 0 means half a minute */

	bool is_held;
	int folder_fd, fd;
};

/* Creates the folder. If another has the lock, it says so and waits as long as its patience. */
struct error *sdt_lock_take(struct sdt_lock *lock);

/* Does nothing unless it is held. */
void sdt_lock_release(struct sdt_lock *lock);
