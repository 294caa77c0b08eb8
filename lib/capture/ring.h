/* One perf ring buffer, and the policy that sizes the rings. */
#pragma once

#include "lib/base/cursor.h"

#include <linux/perf_event.h>

/*
 * Each CPU has one ring of each class. Stack copies can fill RING_SAMPLES in milliseconds. Small
 * records that must not be lost with them, such as mmaps, context switches and probe hits, go to
 * RING_SIDEBAND.
 */
enum ring_class {
	RING_SIDEBAND,
	RING_SAMPLES,
	RING_CLASSES,
};

struct ring {
	int fd; /* a dummy event on our own thread, so the ring outlives any target */
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
	uint64_t first_tail;   /* `tail` at the last ring_begin() */
	bool has_reported_gap; /* the ring was found full, and no record has been read since */
	bool may_hide_loss;    /* it may have overflowed, with no PERF_RECORD_LOST yet */
	uint64_t last_time_ns; /* of the last record read; the ring's reader sets it */
};

/* Returns false with errno set on failure. EPERM means that the locked-memory limit is reached. */
bool ring_open(struct ring *ring, int cpu, size_t size);
void ring_close(struct ring *ring);

/* The wakeup_watermark for a ring of `size` bytes. */
size_t ring_wakeup_bytes(size_t size);

/* Copies an open ring into a zeroed slot that another thread polls with ring_is_open(). */
void ring_publish(struct ring *slot, const struct ring *ring);

static inline bool ring_is_open(const struct ring *ring)
{
	return __atomic_load_n(&ring->control, __ATOMIC_ACQUIRE);
}

/* Notes how far the kernel has written. ring_next() goes that far and no further. */
void ring_begin(struct ring *ring);

/* Whether the ring may have been too full for a side-band record before or during this pass. */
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
	uint64_t memlock_limit; /* lockable bytes in all */
};

struct ring_sizes {
	size_t of[RING_CLASSES];
};

struct ring_sizes ring_sizes_for(const struct ring_demand *demand);

/* Halves one of the two rings. Returns false if both are as small as they can be. */
bool ring_sizes_shrink(struct ring_sizes *sizes, size_t largest_record);

/* The smallest ring that can hold a record of `record_size` bytes. */
size_t ring_size_holding(size_t record_size);

/* What this process may lock for rings; UINT64_MAX if there is no limit. */
uint64_t ring_locked_limit(size_t online_cpus);
