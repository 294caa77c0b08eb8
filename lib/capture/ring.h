/* One kernel ring buffer, and the rule for how large the rings should be. */
#pragma once

#include "lib/base/cursor.h"

#include <linux/perf_event.h>

/*
 * Each CPU has two. Stack copies fill a ring in milliseconds; the small records that must not be
 * lost with them, such as mappings, have their own.
 */
enum ring_class {
	RING_SIDEBAND,
	RING_SAMPLES,
	RING_CLASSES,
};

struct ring {
	int fd; /* of an idle event on our own thread, so the ring outlives any target */
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
	uint64_t first_tail;   /* where reading last began */
	bool has_reported_gap; /* it was found full, and no record has been read since */
	bool may_hide_loss;    /* it may have been full, and no record has come since to say so */
	uint64_t last_time_ns; /* of the last record read, for its reader to keep */
};

/* False with errno set. EPERM means that the locked-memory allowance is used up. */
bool ring_open(struct ring *ring, int cpu, size_t size);
void ring_close(struct ring *ring);

/* The kernel wakes the reader of a ring of that size each time that it has written this much. */
size_t ring_wakeup_bytes(size_t size);

/* Puts an open ring in a zeroed place that another thread watches with ring_is_open(). */
void ring_publish(struct ring *place, const struct ring *ring);

static inline bool ring_is_open(const struct ring *ring)
{
	return __atomic_load_n(&ring->control, __ATOMIC_ACQUIRE);
}

/* Notes how far the kernel has written. ring_next() goes that far and no further. */
void ring_begin(struct ring *ring);

/* Whether a small record might not have fitted when reading last began. */
bool ring_was_full(const struct ring *ring);

/*
 * The next record, valid until the next call; empty if there is none. One that wraps around the
 * end is put together in `scratch`, which must hold 64 KB.
 */
struct bytes ring_next(struct ring *ring, void *scratch);

struct ring_demand {
	size_t cpus;
	uint64_t bytes_per_second[RING_CLASSES]; /* of one busy CPU */
	size_t largest_record;
	uint64_t allowance; /* lockable bytes in all */
};

struct ring_sizes {
	size_t of[RING_CLASSES];
};

struct ring_sizes ring_sizes_for(const struct ring_demand *demand);

/* Takes one step down. False if both are as small as they can be. */
bool ring_sizes_shrink(struct ring_sizes *sizes, size_t largest_record);

/* The smallest ring that can take such a record. */
size_t ring_size_holding(size_t record_size);

/* What this process may lock for rings; UINT64_MAX if there is no limit. */
uint64_t ring_locked_limit(size_t online_cpus);
