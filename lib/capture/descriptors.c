#include "lib/capture/descriptors.h"

#include "lib/base/cursor.h"
#include "lib/base/units.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

enum {
	SMALLEST_DEEP_RING = 128 << 10,
	USUAL_DEEP_RING = 4 << 20,
	WIDER_DEEP_RING = 64 << 20,
	DEEP_BUDGET = 256 << 20, /* for all CPUs' first rings, and again for the wider ones */
};

static void close_rings(struct descriptors *d)
{
	vec_for(ring, &d->rings)
		if (ring_is_open(ring))
			ring_close(ring);
	vec_release(&d->rings);
}

/* 0, or the errno of the failure. */
static int try_sizes(struct descriptors *d, const struct ring_sizes *sizes)
{
	vec_for(cpu, &d->cpus) {
		for (int kind = 0; kind < RING_CLASSES; kind++) {
			struct ring ring;

			if (!ring_open(&ring, (int)*cpu, sizes->of[kind])) {
				int errnum = errno;

				close_rings(d);
				return errnum;
			}
			vec_push(&d->rings, ring);
		}
	}
	return 0;
}

static struct error *cannot_map(const struct descriptors *d, size_t size, int errnum)
{
	if (errnum != EPERM)
		return error_advise(
			error_from_errno(errnum, "cannot map rings of %zu KiB", size >> 10),
			errnum == EMFILE ? "raise 'ulimit -n'" : "try a smaller -m");
	return error_new(
		ERROR_FAILED,
		"rings of %zu KiB on %zu CPU%s exceed the locked-memory limit (RLIMIT_MEMLOCK and kernel.perf_event_mlock_kb); "
		"leave out or lower -m, raise 'ulimit -l', or use sudo",
		size >> 10, d->cpus.count, plural(d->cpus.count));
}

struct error *descriptors_map_rings(struct descriptors *d, size_t ring_size, size_t online_cpus)
{
	struct ring_demand demand = { .cpus = d->cpus.count,
				      .memlock_limit = ring_locked_limit(online_cpus) };

	channels_demand(&d->channels, &demand);

	struct ring_sizes sizes = ring_sizes_for(&demand);
	size_t smallest = ring_size_holding(demand.largest_record);

	if (ring_size && ring_size < smallest)
		return error_new(
			ERROR_USAGE,
			"rings of %zu KiB cannot hold one sample; use at least -m %zu, or a smaller --call-graph dwarf,BYTES",
			ring_size >> 10, smallest / getpagesize());
	if (ring_size) {
		sizes.of[RING_SAMPLES] = ring_size_holding(ring_size - 128);
		if (demand.bytes_per_second[RING_SIDEBAND])
			sizes.of[RING_SIDEBAND] =
				MAX(sizes.of[RING_SAMPLES], ring_size_holding(32 << 10));
		demand.largest_record =
			sizes.of[RING_SAMPLES] - 128; /* so that the size is never reduced */
	}
	/*
	 * The user's other profilers share the locked-memory limit, so the only way to find a size
	 * that fits is to try it.
	 */
	for (int errnum; (errnum = try_sizes(d, &sizes));)
		if ((errnum != EPERM && errnum != ENOMEM) ||
		    !ring_sizes_shrink(&sizes, demand.largest_record))
			return cannot_map(d, sizes.of[RING_SAMPLES], errnum);
	return NULL;
}

bool descriptors_add(struct descriptors *d, int given_fd, uint32_t number, size_t cpu_index,
		     uint32_t task)
{
	const struct channel *channel = &d->channels.items[number];
	const struct ring *ring =
		&d->rings.items[channel_is_deep(channel)
					? d->cpus.count * RING_CLASSES + cpu_index
					: cpu_index * RING_CLASSES + channel->ring];
	SCOPED(drop_fd) int fd = given_fd;
	uint64_t id;

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return false;
	pthread_mutex_lock(&d->lock);
	vec_push(&d->all,
		 (struct descriptor){
			 .fd = MOVE_FD(fd),
			 .channel = number,
			 .cpu = d->cpus.items[cpu_index],
			 .task = task,
			 .fixed_period = channel->attr.freq ? 0 : channel->attr.sample_period });
	map_put(&d->by_id, id, d->all.count);
	pthread_mutex_unlock(&d->lock);
	return true;
}

static bool try_deep_rings(struct descriptors *d, size_t size)
{
	size_t before = d->rings.count;
	struct ring ring;

	vec_for(cpu, &d->cpus) {
		if (!ring_open(&ring, (int)*cpu, size)) {
			while (d->rings.count > before)
				ring_close(&d->rings.items[--d->rings.count]);
			return false;
		}
		vec_push(&d->rings, ring);
	}
	d->wider = vec_at(&d->rings, d->rings.count + d->cpus.count - 1) + 1 - d->cpus.count;
	return true;
}

static bool map_deep_rings(struct descriptors *d)
{
	for (size_t size = USUAL_DEEP_RING; size >= SMALLEST_DEEP_RING; size /= 2)
		if (size * d->cpus.count <= DEEP_BUDGET && try_deep_rings(d, size))
			return true;
	return false;
}

void descriptors_widen_deep_ring(struct descriptors *d, const struct descriptor *output)
{
	/* The bpf-output events come first in `all`, ordered by output and then by CPU. */
	struct ring *slot = &d->wider[(size_t)(output - d->all.items) % d->cpus.count], ring;

	if (ring_is_open(slot) || d->wider_bytes >= DEEP_BUDGET)
		return;
	d->wider_bytes += WIDER_DEEP_RING; /* counted even on failure, to limit the retries */
	if (!ring_open(&ring, (int)output->cpu, WIDER_DEEP_RING))
		return;
	ring_publish(slot, &ring);
	ioctl(output->fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd);
}

static struct error *open_output(struct descriptors *d, uint32_t number, size_t cpu)
{
	if (descriptors_add(
		    d,
		    perf_open(&d->channels.items[number].attr, -1, (int)d->cpus.items[cpu], -1, 0),
		    number, cpu, 0))
		return NULL;
	return error_from_errno(errno, "cannot open the events that BPF writes to");
}

struct error *descriptors_open_bpf_outputs(struct descriptors *d, const struct event_list *events,
					   bool deep_stacks)
{
	channels_add_bpf_outputs(&d->channels, events, deep_stacks && map_deep_rings(d));
	if (d->switch_program_fd)
		channels_add_switch_outputs(&d->channels);
	for (uint32_t number = d->target_channels; number < d->channels.count; number++) {
		for (size_t cpu = 0; cpu < d->cpus.count; cpu++) {
			if (id_vec_contains(&d->offline, d->cpus.items[cpu]))
				vec_push(&d->all, (struct descriptor){ .fd = -1,
								       .channel = number,
								       .cpu = d->cpus.items[cpu] });
			else
				TRY(open_output(d, number, cpu));
		}
	}
	return NULL;
}

bool descriptors_attach_program(struct descriptors *d, uint32_t number, enum probe_program slot,
				int program_fd)
{
	struct channel *channel = &d->channels.items[number];
	struct bpf_link_create_opts options = { .sz = sizeof(options),
						.perf_event.bpf_cookie =
							channel->kernel_event->probe };

	pthread_mutex_lock(&d->lock);
	int *holder = &channel->program_holders[slot];
	int link = *holder ? bpf_link_create(program_fd, *holder, BPF_PERF_EVENT, &options) : -1;
	if (link >= 0) {
		close(*holder); /* the link keeps the event open */
		*holder = link;
	}
	pthread_mutex_unlock(&d->lock);
	return link >= 0;
}

void descriptors_enable(struct descriptors *d, bool on)
{
	pthread_mutex_lock(&d->lock);
	vec_for(descriptor, &d->all)
		if (d->channels.items[descriptor->channel].layout.role == ROLE_SAMPLE)
			ioctl(descriptor->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	pthread_mutex_unlock(&d->lock);
}

static struct descriptor_values read_locked(const struct descriptors *d,
					    const struct descriptor *descriptor)
{
	uint64_t format = d->channels.items[descriptor->channel].attr.read_format;
	uint64_t words[3] = { 0 };
	bool has_time = format & PERF_FORMAT_TOTAL_TIME_RUNNING;

	if (descriptor->fd < 0 || read(descriptor->fd, words, sizeof(words)) <= 0)
		return descriptor->last;
	return (struct descriptor_values){ words[0], has_time ? words[1] : 0, words[1 + has_time] };
}

struct descriptor_values descriptors_read(struct descriptors *d,
					  const struct descriptor *descriptor)
{
	pthread_mutex_lock(&d->lock);
	struct descriptor_values reading = read_locked(d, descriptor);
	pthread_mutex_unlock(&d->lock);
	return reading;
}

struct error *descriptors_renew_outputs(struct descriptors *d, size_t cpu)
{
	pthread_mutex_lock(&d->lock);
	vec_for(descriptor, &d->all) {
		if (descriptor->task || descriptor->cpu != d->cpus.items[cpu])
			continue;
		descriptor->last = read_locked(d, descriptor);
		drop_fd(&descriptor->fd);
	}
	pthread_mutex_unlock(&d->lock);
	for (uint32_t number = d->target_channels; number < d->channels.count; number++) {
		size_t position = (number - d->target_channels) * d->cpus.count + cpu;
		uint64_t id = 0;

		TRY(open_output(d, number, cpu));
		ioctl(vec_last(&d->all).fd, PERF_EVENT_IOC_ID, &id);
		/* The bpf-output events are found by their position. */
		pthread_mutex_lock(&d->lock);
		d->all.items[position] = d->all.items[--d->all.count];
		map_put(&d->by_id, id, position + 1);
		pthread_mutex_unlock(&d->lock);
		if (channel_is_deep(&d->channels.items[number]) && ring_is_open(&d->wider[cpu]))
			ioctl(d->all.items[position].fd, PERF_EVENT_IOC_SET_OUTPUT,
			      d->wider[cpu].fd);
	}
	return NULL;
}

void descriptors_close_channel(struct descriptors *d, uint32_t number)
{
	SCOPED(drop_vec) VEC(int) fds = { 0 };

	pthread_mutex_lock(&d->lock);
	vec_for(descriptor, &d->all) {
		if (descriptor->channel != number || descriptor->fd < 0)
			continue;
		ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
		descriptor->last = read_locked(d, descriptor);
		vec_push(&fds, MOVE_FD(descriptor->fd));
	}
	d->channels.items[number].is_closed = true;
	for (int slot = 0; slot < PROBE_PROGRAMS; slot++) {
		int *holder = &d->channels.items[number].program_holders[slot];
		if (*holder)
			vec_push(&fds, *holder);
		*holder = 0;
	}
	pthread_mutex_unlock(&d->lock);

	/* The last close waits for an RCU grace period, which must not hold up the draining. */
	vec_for(fd, &fds)
		close(*fd);
}

void descriptors_release(struct descriptors *d)
{
	vec_for(descriptor, &d->all)
		drop_fd(&descriptor->fd);
	vec_for(channel, &d->channels)
		for (int slot = 0; slot < PROBE_PROGRAMS; slot++)
			if (channel->program_holders[slot])
				close(channel->program_holders[slot]);
	if (d->cgroup_fd)
		close(d->cgroup_fd);
	close_rings(d);
	vec_release(&d->all);
	vec_release(&d->watched);
	vec_release(&d->threads);
	vec_release(&d->processes);
	vec_release(&d->cpus);
	vec_release(&d->offline);
	vec_release(&d->channels);
	map_release(&d->by_id);
}
