#include "lib/capture/ring.h"

#include "lib/base/capability.h"
#include "lib/base/io.h"
#include "lib/event/kernel.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum {
	USUAL_SMALLEST = 512 << 10,
	LARGEST = 128 << 20,
	MACHINE_BUDGET = 512 << 20, /* for all rings, however much may be locked */
	SMALLEST_SIDEBAND = 32 << 10,
	LATEST_WAKEUP = 2 << 20,
	SLACK_PER_SECOND = 8,	/* a ring should hold an eighth of a second */
	LOST_RECORD_ROOM = 128, /* a PERF_RECORD_LOST must fit with the next record */
};

size_t ring_wakeup_bytes(size_t size)
{
	return MIN(size / 4, LATEST_WAKEUP);
}

bool ring_open(struct ring *ring, int cpu, size_t size)
{
	struct perf_event_attr attr = perf_dummy_attr();
	size_t page = getpagesize();

	attr.disabled = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = 1;
	attr.wakeup_watermark = ring_wakeup_bytes(size);

	SCOPED(drop_fd) int fd = perf_open(&attr, 0, cpu, -1, 0);
	uint8_t *memory =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return false;
	*ring = (struct ring){
		.fd = MOVE_FD(fd), .control = (void *)memory, .data = memory + page, .size = size
	};
	return true;
}

void ring_close(struct ring *ring)
{
	munmap(ring->control, getpagesize() + ring->size);
	close(ring->fd);
}

void ring_publish(struct ring *slot, const struct ring *ring)
{
	slot->fd = ring->fd;
	slot->data = ring->data;
	slot->size = ring->size;
	__atomic_store_n(&slot->control, ring->control, __ATOMIC_RELEASE);
}

void ring_begin(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	/* The kernel may have run out of room at any time since the previous pass began. */
	if (ring->head - ring->first_tail + UINT16_MAX + LOST_RECORD_ROOM > ring->size)
		ring->may_hide_loss = true;
	else if (ring->head != ring->tail)
		ring->may_hide_loss = false;
	ring->first_tail = ring->tail;
}

bool ring_was_full(const struct ring *ring)
{
	enum {
		LARGEST_SMALL_RECORD = 24 << 10
	};

	/* The reader may have stalled in mid-pass, so what was written since then counts too. */
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	return head - ring->first_tail + MIN(LARGEST_SMALL_RECORD, ring->size / 4) > ring->size;
}

struct bytes ring_next(struct ring *ring, void *scratch)
{
	/* The previous record has been read, so the kernel may overwrite it. */
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (ring->tail == ring->head)
		return (struct bytes){ 0 };

	size_t offset = ring->tail & (ring->size - 1), to_end = ring->size - offset;
	size_t size = ((const struct perf_event_header *)(ring->data + offset))->size;

	if (size < sizeof(struct perf_event_header) || size > ring->head - ring->tail) {
		ring->tail = ring->head;
		return (struct bytes){ 0 };
	}
	ring->tail += size;
	if (size <= to_end)
		return (struct bytes){ ring->data + offset, size };
	memcpy(scratch, ring->data + offset, to_end);
	memcpy((char *)scratch + to_end, ring->data, size - to_end);
	return (struct bytes){ scratch, size };
}

static size_t power_of_two_from(uint64_t size)
{
	size_t power = getpagesize();

	while (power < size)
		power *= 2;
	return power;
}

size_t ring_size_holding(size_t record_size)
{
	return power_of_two_from(record_size + LOST_RECORD_ROOM);
}

bool ring_sizes_shrink(struct ring_sizes *sizes, size_t largest_record)
{
	bool sideband_can = sizes->of[RING_SIDEBAND] > power_of_two_from(SMALLEST_SIDEBAND);
	bool samples_can = sizes->of[RING_SAMPLES] > ring_size_holding(largest_record);

	if (sideband_can &&
	    (!samples_can || 16 * sizes->of[RING_SIDEBAND] > sizes->of[RING_SAMPLES]))
		sizes->of[RING_SIDEBAND] /= 2;
	else if (samples_can)
		sizes->of[RING_SAMPLES] /= 2;
	return sideband_can || samples_can;
}

struct ring_sizes ring_sizes_for(const struct ring_demand *demand)
{
	uint64_t per_cpu = MIN(demand->memlock_limit, MACHINE_BUDGET) / demand->cpus;
	struct ring_sizes sizes;

	for (int kind = 0; kind < RING_CLASSES; kind++) {
		uint64_t wanted = demand->bytes_per_second[kind] / SLACK_PER_SECOND;

		sizes.of[kind] = power_of_two_from(MIN(MAX(wanted, USUAL_SMALLEST), LARGEST));
	}
	/* If the side-band ring carries probe hits, halve whichever ring is larger. */
	while (sizes.of[RING_SIDEBAND] + sizes.of[RING_SAMPLES] +
		       (size_t)RING_CLASSES * getpagesize() >
	       per_cpu) {
		if (demand->bytes_per_second[RING_SIDEBAND] &&
		    sizes.of[RING_SAMPLES] > USUAL_SMALLEST)
			sizes.of[sizes.of[RING_SIDEBAND] > sizes.of[RING_SAMPLES] ? RING_SIDEBAND
										  : RING_SAMPLES] /=
				2;
		else if (!ring_sizes_shrink(&sizes, demand->largest_record))
			break;
	}
	return sizes;
}

uint64_t ring_locked_limit(size_t online_cpus)
{
	struct rlimit limit;

	if (has_capability(CAP_IPC_LOCK) || kernel_paranoia() < 0 ||
	    getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	return limit.rlim_cur +
	       online_cpus * 1024 * io_read_number("/proc/sys/kernel/perf_event_mlock_kb", 516);
}
