#include "lib/capture/watch.h"

#include "lib/capture/descriptors.h"
#include "lib/process/procfs.h"

#include <sys/ioctl.h>

struct finder {
	struct record_sink sink;
	const struct watch *watch;
	uint64_t bias;
};

static struct error *look_at(struct record_sink *sink, const struct record *record)
{
	struct finder *f = CONTAINER_OF(sink, struct finder, sink);
	const struct record_mmap *mmap = &record->mmap;
	uint64_t skipped = f->watch->code_offset - mmap->file_offset;

	if (mmap->executable && mmap->inode == f->watch->inode && skipped < mmap->size)
		f->bias = mmap->start + skipped - f->watch->code_addr;
	return NULL;
}

/* 0 if the process has not mapped the file. */
static uint64_t find_bias(const struct watch *watch, uint32_t pid)
{
	struct finder finder = { .sink = { look_at }, .watch = watch };

	error_free(procfs_describe_mappings(pid, &finder.sink));
	return finder.bias;
}

/* The kernel wants all else just as it has it. Only a single thread's event is not inherited. */
static bool move(int fd, struct perf_event_attr attr, uint64_t bias, bool is_running)
{
	attr.size = sizeof(attr);
	attr.bp_addr += bias;
	attr.disabled = !is_running;
	attr.inherit = 1;
	if (!ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr))
		return true;
	attr.inherit = 0;
	return !ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr);
}

static void aim(const struct descriptors *d, struct event *event, bool is_running)
{
	uint32_t last_pid = 0;
	uint64_t bias = 0;

	vec_for(descriptor, &d->all) {
		const struct channel *channel = &d->channels.items[descriptor->channel];

		if (channel->event != event || !descriptor->task)
			continue;

		uint32_t pid = procfs_process_of(descriptor->task);

		bias = pid == last_pid ? bias : find_bias(&event->watch, pid);
		last_pid = pid;
		if (bias && move(descriptor->fd, channel->attr, bias, is_running))
			map_put(&event->watch.biases, bias, 1);
	}
}

void watchpoints_relocate(const struct capture *capture, struct event_list *events, bool is_running,
			  const struct notifier *notifier)
{
	vec_for(event, &events->events) {
		if (!event_needs_relocation(event))
			continue;
		aim(capture_descriptors(capture), event, is_running);
		if (!event->watch.biases.count)
			notify(notifier,
			       "%s is not watched, as the target had not loaded its file when recording began; name that program itself as the command, or attach with -p",
			       event->name);
	}
}
