#include "lib/capture/drain.h"

#include "lib/base/units.h"

#include <poll.h>
#include <signal.h>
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
	/* With this backlog, samples are kept without their stack copies; with the next, none. */
	BACKLOG_FOR_STACKS = 256 << 20,
	BACKLOG_LIMIT = 512 << 20,
};

struct drain {
	pthread_t thread;
	struct descriptors *descriptors;
	struct queue *queue;
	int stop_fd;
	size_t next_watched;
	struct record_block *block;
	size_t backlog;
	uint64_t promised_ns; /* the main thread has been given all up to then */
	uint64_t urgent_ns;   /* a record of that time should not wait for its batch */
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

/* False if the record is not worth the room that it takes just now. */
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
 * The kernel announces a loss only when it next has room, by when samples in other rings have been
 * taken in ignorance of it. So say in good time where one may have begun.
 */
static void enqueue_gap(struct drain *drain, uint64_t from_ns, uint64_t until_ns)
{
	enqueue(drain, &(struct record){
			       .kind = RECORD_GAP, .time_ns = from_ns, .gap_until_ns = until_ns });
}

static bool is_light_ring(const struct descriptors *d, size_t number)
{
	return number < d->cpus.count * RING_CLASSES && number % RING_CLASSES == RING_SIDEBAND;
}

/* A mapping's file may soon be gone, and a ring that very deep stacks go through needs widening. */
static bool is_urgent(const struct ring *ring, bool is_light, bool is_deep)
{
	return ring->head - ring->first_tail > (is_deep ? URGENT_DEEP_BYTES : 0) &&
	       (is_light || is_deep);
}

static void drain_ring(struct drain *drain, size_t number)
{
	const struct descriptors *d = drain->descriptors;
	struct ring *ring = &d->rings.items[number];
	bool is_light = is_light_ring(d, number);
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
		/* The kernel writes PERF_RECORD_LOST only with its next record, which may be much
		 * later. */
		if (record.kind == RECORD_LOST && is_light && !ring->has_reported_gap)
			enqueue_gap(drain, ring->last_time_ns, record.time_ns);
		ring->has_reported_gap = false;
		/* Newer kernels stamp a sample before its BPF program runs, whose message must go
		 * first. */
		if (!is_light)
			record.time_ns = MAX(record.time_ns, ring->last_time_ns + 1);
		ring->last_time_ns = record.time_ns;
		if (record.kind != RECORD_SAMPLE || prepare_sample(drain, &record))
			enqueue(drain, &record);
	}
	if (is_light && ring_was_full(ring)) {
		enqueue_gap(drain, ring->last_time_ns, clock_now_ns());
		ring->has_reported_gap = true;
	}
	if (is_urgent(ring, is_light, number >= d->cpus.count * RING_CLASSES))
		drain->urgent_ns = MAX(drain->urgent_ns, ring->last_time_ns);
}

static bool is_batch_due(const struct drain *drain, uint64_t complete_ns)
{
	return drain->urgent_ns > drain->promised_ns || drain->backlog >= BATCH_BYTES ||
	       complete_ns - drain->promised_ns >= BATCH_MS * NS_PER_MS;
}

static void drain_all(struct drain *drain, bool is_last)
{
	struct descriptors *d = drain->descriptors;
	uint64_t complete_ns = clock_now_ns() - SETTLING_MS * NS_PER_MS;

	drain->backlog = queue_backlog(drain->queue);
	if (drain->backlog > BACKLOG_LIMIT && !is_last) {
		/* The kernel counts what it must drop meanwhile. */
		usleep(1000);
		return;
	}
	pthread_mutex_lock(&d->lock);
	for (int light_ones = 1; light_ones >= 0; light_ones--)
		for (size_t i = 0; i < d->rings.count; i++)
			if (light_ones == is_light_ring(d, i))
				drain_ring(drain, i);
	pthread_mutex_unlock(&d->lock);
	if (!is_last && !is_batch_due(drain, complete_ns))
		return;
	drain->promised_ns = is_last ? UINT64_MAX : complete_ns;
	queue_push(drain->queue, MOVE(drain->block), drain->promised_ns);
}

/* Sleeps until a ring wants draining. False when it is time to end. */
static bool drain_wait(struct drain *drain, struct pollfd *fds, size_t count)
{
	const struct descriptors *d = drain->descriptors;
	struct pollfd *stop = &fds[count - 2], *watched = &fds[count - 1];

	for (size_t i = 0; i < d->rings.count; i++)
		fds[i].fd = ring_is_open(&d->rings.items[i]) ? d->rings.items[i].fd : -1;
	/* To learn when all targets have gone, it is enough to watch one that has not. */
	do {
		watched->fd = d->watched.count ? d->watched.items[drain->next_watched] : -1;
		if (poll(fds, count, IDLE_MS) < 0)
			return true;
	} while ((watched->revents & POLLHUP) && ++drain->next_watched < d->watched.count);
	return !stop->revents && !(watched->revents & POLLHUP);
}

static void *drain_run(void *context)
{
	struct drain *drain = context;
	SCOPED(drop_vec) VEC(struct pollfd) fds = { 0 };

	pthread_setname_np(pthread_self(), "prof-drain");
	/* Where it is allowed: this thread does little, but must not wait for a CPU. */
	setpriority(PRIO_PROCESS, gettid(), -20);
	vec_for(ring, &drain->descriptors->rings)
		vec_push(&fds, (struct pollfd){ .events = POLLIN });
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
	SCOPED(drop_fd) int stop_fd = eventfd(0, EFD_CLOEXEC);
	sigset_t all, before;

	if (stop_fd < 0)
		return error_from_errno(errno, "cannot create an event descriptor");
	drain->descriptors = descriptors;
	drain->queue = queue;
	drain->stop_fd = stop_fd;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int errnum = pthread_create(&drain->thread, NULL, drain_run, drain);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errnum)
		return error_from_errno(errnum, "cannot start a thread");
	stop_fd = -1;
	*out = MOVE(drain);
	return NULL;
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
	free(drain);
}
