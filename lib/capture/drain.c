/*
 * The drain thread. It only copies records out of the rings, so that the rings do not overflow
 * while the main thread unwinds or writes. With each batch it gives a time before which no more
 * records will arrive, and the main thread sorts records up to that time.
 */
#include "lib/capture/drain.h"

#include "lib/base/thread.h"
#include "lib/base/units.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

enum {
	IDLE_MS = 50,
	/* A record is stamped before it is written, and a virtual CPU can stall in between. */
	SETTLING_MS = 20,
	/* The main thread wakes to cold caches, so samples wait for this much time or size. */
	BATCH_MS = 100,
	BATCH_BYTES = 6 << 20,
	URGENT_DEEP_BYTES = 160 << 10,
	/*
	 * Above the first backlog, samples lose their stack copies. Above the second, the rings are
	 * not read at all.
	 */
	BACKLOG_FOR_STACKS = 256 << 20,
	BACKLOG_LIMIT = 512 << 20,
};

struct drain {
	pthread_t thread;
	struct descriptors *descriptors;
	struct queue *queue;
	int stop_fd, wake_fd;
	_Atomic uint64_t delay_ns; /* set by the main thread */
	size_t next_watched;
	struct record_block *block;
	size_t backlog;
	uint64_t pushed_until_ns; /* all records up to this time have been pushed */
	uint64_t urgent_ns;	  /* push without batching until this time is covered */
	uint64_t scratch[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static void enqueue(struct drain *drain, const struct record *record)
{
	while (!drain->block || !record_block_add(drain->block, record)) {
		if (drain->block)
			queue_push(drain->queue, drain->block, 0);
		drain->block = queue_get_block(drain->queue);
		drain->backlog = queue_backlog(drain->queue);
	}
}

/* Sheds stack data when the backlog is large. Returns false if the whole record is dropped. */
static bool prepare_sample(const struct drain *drain, struct record *record)
{
	bool is_behind = drain->backlog > BACKLOG_FOR_STACKS;

	if (record->layout->role == ROLE_STACK) {
		record->time_ns--; /* it must sort before its hit, whose time may be the same */
		return !is_behind;
	}
	if (record->layout->role == ROLE_ATTACHMENT)
		return !is_behind || record->layout->kernel_event != OUTPUT_STACKS;
	if (is_behind && record->sample.stack.size) {
		record->sample.stack.size = 0;
		record->sample.stack_dropped = true;
	}
	return true;
}

/*
 * Marks a time range in which records may have been lost. PERF_RECORD_LOST comes only when the ring
 * next has room, and by then samples from other rings would have been processed as if nothing were
 * missing.
 */
static void enqueue_gap(struct drain *drain, uint64_t from_ns, uint64_t until_ns)
{
	enqueue(drain, &(struct record){
			       .kind = RECORD_GAP, .time_ns = from_ns, .gap_until_ns = until_ns });
}

static bool is_sideband_ring(const struct descriptors *d, size_t number)
{
	return number < d->cpus.count * RING_CLASSES && number % RING_CLASSES == RING_SIDEBAND;
}

/*
 * Whether the ring's records should skip batching. The file of an mmap record may soon be deleted,
 * and a busy deep-stack ring must be widened before it overflows.
 */
static bool is_urgent(const struct ring *ring, bool is_sideband, bool is_deep)
{
	return ring->head - ring->first_tail > (is_deep ? URGENT_DEEP_BYTES : 0) &&
	       (is_sideband || is_deep);
}

static void drain_ring(struct drain *drain, size_t number)
{
	const struct descriptors *d = drain->descriptors;
	struct ring *ring = &d->rings.items[number];
	bool is_sideband = is_sideband_ring(d, number);
	struct record record;

	if (!ring_is_open(ring))
		return;
	ring_begin(ring);
	for (struct bytes bytes; (bytes = ring_next(ring, drain->scratch)).size;) {
		const struct descriptor *from = descriptors_find(d, record_identifier(bytes));

		if (!from)
			continue;

		SCOPED(drop_error)
		struct error *err =
			record_decode(bytes, &d->channels.items[from->channel].layout, &record);

		if (err || record.kind == RECORD_OTHER)
			continue;
		/* The channel's period may have changed since this descriptor was opened. */
		if (record.kind == RECORD_SAMPLE &&
		    !(record.layout->sample_type & PERF_SAMPLE_PERIOD))
			record.sample.period = from->fixed_period;
		/*
		 * The kernel writes PERF_RECORD_LOST only with its next record, which may be much
		 * later.
		 */
		if (record.kind == RECORD_LOST && is_sideband && !ring->has_reported_gap)
			enqueue_gap(drain, ring->last_time_ns, record.time_ns);
		ring->has_reported_gap = false;
		/*
		 * Newer kernels stamp a sample before its BPF program runs. Make times increase
		 * within the ring, so that attachments still sort before their sample.
		 */
		if (!is_sideband)
			record.time_ns = MAX(record.time_ns, ring->last_time_ns + 1);
		ring->last_time_ns = record.time_ns;
		if (record.kind != RECORD_SAMPLE || prepare_sample(drain, &record))
			enqueue(drain, &record);
	}
	if (is_sideband && ring_was_full(ring)) {
		enqueue_gap(drain, ring->last_time_ns, clock_now_ns());
		ring->has_reported_gap = true;
	}
	if (is_urgent(ring, is_sideband, number >= d->cpus.count * RING_CLASSES))
		drain->urgent_ns = MAX(drain->urgent_ns, ring->last_time_ns);
}

static bool is_batch_due(const struct drain *drain, uint64_t complete_ns)
{
	return drain->delay_ns != UINT64_MAX || drain->urgent_ns > drain->pushed_until_ns ||
	       drain->backlog >= BATCH_BYTES ||
	       complete_ns >= drain->pushed_until_ns + BATCH_MS * NS_PER_MS;
}

static void drain_all(struct drain *drain, bool is_last)
{
	struct descriptors *d = drain->descriptors;
	uint64_t complete_ns = clock_now_ns() - MIN(SETTLING_MS * NS_PER_MS, drain->delay_ns / 4);

	drain->backlog = queue_backlog(drain->queue);
	if (drain->backlog > BACKLOG_LIMIT && !is_last) {
		/* The rings may overflow meanwhile, and the kernel counts those losses. */
		usleep(1000);
		return;
	}
	pthread_mutex_lock(&d->lock);
	for (int sideband_pass = 1; sideband_pass >= 0; sideband_pass--)
		for (size_t i = 0; i < d->rings.count; i++)
			if (sideband_pass == is_sideband_ring(d, i))
				drain_ring(drain, i);
	pthread_mutex_unlock(&d->lock);
	if (!is_last && !is_batch_due(drain, complete_ns))
		return;
	drain->pushed_until_ns = is_last ? UINT64_MAX : MAX(complete_ns, drain->pushed_until_ns);
	queue_push(drain->queue, MOVE(drain->block), drain->pushed_until_ns);
}

/*
 * Sleeps until a ring reaches its watermark, or for IDLE_MS. Returns false if the thread must end.
 */
static bool drain_wait(struct drain *drain, struct pollfd *fds, size_t count)
{
	const struct descriptors *d = drain->descriptors;
	struct pollfd *stop = &fds[count - 2], *watched = &fds[count - 1];
	int timeout_ms = (int)MIN(IDLE_MS, MAX(drain->delay_ns / NS_PER_MS * 3 / 4, 1));
	eventfd_t wakes;

	for (size_t i = 0; i < d->rings.count; i++)
		fds[i].fd = ring_is_open(&d->rings.items[i]) ? d->rings.items[i].fd : -1;
	/* To learn when all targets have gone, it is enough to watch one that has not. */
	do {
		watched->fd = d->watched.count ? d->watched.items[drain->next_watched] : -1;
		if (poll(fds, count, timeout_ms) < 0)
			return true;
	} while ((watched->revents & POLLHUP) && ++drain->next_watched < d->watched.count);
	if (fds[count - 3].revents)
		eventfd_read(drain->wake_fd, &wakes);
	return !stop->revents && !(watched->revents & POLLHUP);
}

static void *drain_run(void *context)
{
	struct drain *drain = context;
	SCOPED(drop_vec) VEC(struct pollfd) fds = { 0 };

	/*
	 * This thread does little but must not wait for a CPU. Failure, without privilege, is
	 * harmless.
	 */
	setpriority(PRIO_PROCESS, gettid(), -20);
	thread_prefer_low_latency();
	vec_for(ring, &drain->descriptors->rings)
		vec_push(&fds, (struct pollfd){ .events = POLLIN });
	vec_push(&fds, (struct pollfd){ .fd = drain->wake_fd, .events = POLLIN });
	vec_push(&fds, (struct pollfd){ .fd = drain->stop_fd, .events = POLLIN });
	vec_push(&fds, (struct pollfd){ .events = POLLIN });
	while (drain_wait(drain, fds.items, fds.count))
		drain_all(drain, false);
	drain_all(drain, true);
	return NULL;
}

struct error *drain_start(struct descriptors *descriptors, struct queue *queue, struct drain **out)
{
	SCOPED(drop_memory) struct drain *drain = xcalloc(1, sizeof(*drain));
	SCOPED(drop_fd) int stop_fd = eventfd(0, EFD_CLOEXEC), wake_fd = eventfd(0, EFD_CLOEXEC);

	if (stop_fd < 0 || wake_fd < 0)
		return error_from_errno(errno, "cannot create an event descriptor");
	drain->descriptors = descriptors;
	drain->queue = queue;
	drain->stop_fd = stop_fd;
	drain->wake_fd = wake_fd;
	drain->delay_ns = UINT64_MAX;

	int errnum = thread_start(&drain->thread, "prof-drain", drain_run, drain);

	if (errnum)
		return error_from_errno(errnum, "cannot start a thread");
	stop_fd = wake_fd = -1;
	*out = MOVE(drain);
	return NULL;
}

void drain_limit_delay(struct drain *drain, uint64_t delay_ns)
{
	uint64_t old_ns = atomic_exchange(&drain->delay_ns, delay_ns);

	/* A short batch is of no use if the caller then waits for a CPU. */
	if (old_ns == UINT64_MAX && delay_ns != UINT64_MAX)
		thread_prefer_low_latency();
	if (delay_ns < old_ns / 2)
		eventfd_write(drain->wake_fd, 1);
}

void drain_stop(struct drain *drain)
{
	eventfd_write(drain->stop_fd, 1);
}

void drain_free(struct drain *drain)
{
	if (!drain)
		return;
	drain_stop(drain);
	pthread_join(drain->thread, NULL);
	close(drain->stop_fd);
	close(drain->wake_fd);
	free(drain);
}
