#include "lib/capture/watch.h"

#include "lib/capture/descriptors.h"
#include "lib/process/procfs.h"

#include <sys/ioctl.h>

struct finder {
	struct record_sink sink;
	const struct watched_file *watch;
	uint64_t bias;
};

static struct error *inspect_mapping(struct record_sink *sink, const struct record *record)
{
	struct finder *f = CONTAINER_OF(sink, struct finder, sink);
	const struct record_mmap *mmap = &record->mmap;
	uint64_t skipped = f->watch->code_offset - mmap->file_offset;

	if (mmap->executable && mmap->inode == f->watch->inode && skipped < mmap->size)
		f->bias = mmap->start + skipped - f->watch->code_addr;
	return NULL;
}

uint64_t watch_find_bias(const struct watched_file *watch, uint32_t pid)
{
	struct finder finder = { .sink = { inspect_mapping }, .watch = watch };

	error_free(procfs_describe_mappings(pid, &finder.sink));
	return finder.bias;
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES fails unless every other field is unchanged. The event was
 * opened with `inherit` unless it is for a single thread (-t), so both values are tried.
 */
bool watch_move(int fd, struct perf_event_attr attr, uint64_t bias, bool is_running)
{
	if (!bias)
		return false;
	attr.size = sizeof(attr);
	attr.bp_addr += bias;
	attr.disabled = !is_running;
	attr.inherit = 1;
	if (!ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr))
		return true;
	attr.inherit = 0;
	return !ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr);
}

void capture_relocate_watchpoint(const struct capture *capture, const struct event *event,
				 bool is_running, struct map *biases)
{
	const struct descriptors *d = capture_descriptors(capture);
	uint32_t last_pid = 0;
	uint64_t bias = 0;

	vec_for(descriptor, &d->all) {
		const struct channel *channel = &d->channels.items[descriptor->channel];

		if (channel->event != event || !descriptor->task)
			continue;

		uint32_t pid = procfs_process_of(descriptor->task);

		bias = pid == last_pid ? bias : watch_find_bias(&event->watch, pid);
		last_pid = pid;
		if (watch_move(descriptor->fd, channel->attr, bias, is_running))
			map_put(biases, bias, 1);
	}
}
