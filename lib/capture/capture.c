/*
 * Ties the parts of a capture together. The drain thread copies records from the rings to a queue.
 * The main thread sorts them by time and passes each through filter_take(), which counts losses and
 * costs and drops duplicates, to the sink.
 */
#include "lib/capture/capture.h"

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/anchors.h"
#include "lib/capture/debuggers.h"
#include "lib/capture/drain.h"
#include "lib/capture/hotplug.h"
#include "lib/capture/rates.h"
#include "lib/probe/semaphore.h"
#include "lib/process/procfs.h"

#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
	SLICE_NS = 2000000, /* the recorded time to deliver between deadline checks */
	SPARE_DESCRIPTORS = 24,
	CLONE_US = 4000, /* enough for a thread in clone() to get a CPU and finish */
};

struct removal {
	uint64_t time_ns;
	const struct event *event;
};

struct capture {
	const struct event_list *events;
	const struct probe_set *probes;
	VEC(struct removal) removals;
	size_t removals_delivered;
	struct notifier notifier;
	struct descriptors descriptors;
	struct queue queue;
	struct drain *drain;
	struct record_order order;
	uint64_t complete_ns;
	bool starts_on_exec;
	bool needs_anchors;
	struct anchors anchors;
	struct hotplug hotplug;
	struct debuggers debuggers;
	struct meter meter;
	struct rate_changer rates;
	/*
	 * Set until the command's exec; per-CPU timers sample our forked child before that, and
	 * those samples are dropped.
	 */
	bool awaits_exec;

	struct record_sink filter;
	struct record_sink *sink;
	/* By tid, channel and CPU: the task whose event's samples are kept. */
	struct map sampling_tasks;
	struct capture_losses losses;
	unsigned int pieces_in_a_row; /* consecutive pieces of deep stacks */
};

static uint64_t sampling_task_key(uint32_t tid, size_t channel, uint32_t cpu)
{
	return (uint64_t)tid << 40 | (uint64_t)channel << 16 | cpu;
}

/*
 * A thread that started while prof was attaching may have both inherited its parent's events and
 * been given its own. Both sets then sample it, so only the set that samples it first is kept.
 */
static bool is_duplicate(struct capture *capture, const struct record *record)
{
	const struct descriptor *from = descriptors_find(&capture->descriptors, record->id);
	uint64_t key = sampling_task_key(record->tid, from->channel, record->cpu);
	uint64_t first_task = map_get(&capture->sampling_tasks, key);

	if (from->fd < 0)
		return false;

	if (!first_task && from->task)
		map_put(&capture->sampling_tasks, key, from->task);
	return first_task && first_task != from->task;
}

static void forget_sampling_tasks(struct capture *capture, uint32_t tid)
{
	for (size_t channel = 0; channel < capture->descriptors.channels.count; channel++)
		vec_for(cpu, &capture->descriptors.cpus)
			map_remove(&capture->sampling_tasks, sampling_task_key(tid, channel, *cpu));
}

/*
 * The ring for deep stacks starts small. It is replaced by a larger one when it overflows, or when
 * one stack has so many pieces that an overflow is likely.
 */
static void watch_deep_stacks(struct capture *capture, const struct record *record)
{
	enum {
		MANY_PIECES = 6
	};
	struct descriptors *d = &capture->descriptors;

	if (record->layout->role != ROLE_ATTACHMENT ||
	    record->layout->kernel_event != OUTPUT_STACKS)
		capture->pieces_in_a_row = 0;
	else if (record->kind == RECORD_LOST || ++capture->pieces_in_a_row >= MANY_PIECES)
		descriptors_widen_deep_ring(d, descriptors_find(d, record->id));
}

static void repair_semaphores(struct capture *capture, const struct record *record)
{
	const semaphore_sites *semaphores = &capture->probes->semaphores;

	if (semaphores_concern(semaphores, record->mmap.path.data) &&
	    semaphores_repair(semaphores, record->pid))
		notify(&capture->notifier,
		       "the first hits of markers in '%s' may be missing: it was loaded while recording, and the kernel fails to raise SDT semaphores in files with lld's default layout; "
		       "name it as the command, or link it with -z separate-loadable-segments",
		       (const char *)record->mmap.path.data);
}

static struct error *deliver_removals(struct capture *capture, uint64_t until_ns)
{
	while (capture->removals_delivered < capture->removals.count) {
		struct removal removal = capture->removals.items[capture->removals_delivered];

		if (removal.time_ns > until_ns)
			break;
		capture->removals_delivered++;
		TRY(capture->sink->take(
			capture->sink,
			&(struct record){ .kind = RECORD_EVENT_REMOVED,
					  .time_ns = removal.time_ns,
					  .removed_event =
						  event_index(capture->events, removal.event) }));
	}
	return NULL;
}

static struct error *filter_take(struct record_sink *filter, const struct record *record)
{
	struct capture *capture = CONTAINER_OF(filter, struct capture, filter);

	TRY(deliver_removals(capture, record->time_ns));
	losses_note(&capture->losses, &capture->descriptors, record);
	capture->awaits_exec &= record->kind != RECORD_COMM;
	if (record->kind == RECORD_SAMPLE && capture->awaits_exec)
		return NULL;
	/*
	 * A thread with two sets of events has its CPU time counted twice, so the meter must see
	 * the duplicate samples too.
	 */
	meter_note(&capture->meter, record);
	if (capture->rates.descriptors)
		rate_changer_note(&capture->rates, record);
	if (record->kind == RECORD_SAMPLE && capture->descriptors.may_overlap &&
	    is_duplicate(capture, record))
		return NULL;
	if ((record->kind == RECORD_EXIT || record->kind == RECORD_FORK) &&
	    capture->sampling_tasks.count)
		forget_sampling_tasks(capture, record->tid);
	if (record->kind == RECORD_SAMPLE || record->kind == RECORD_LOST)
		watch_deep_stacks(capture, record);
	if (record->kind == RECORD_FORK && capture->needs_anchors)
		anchors_add(&capture->anchors, record->tid);
	if (record->kind == RECORD_EXIT)
		anchors_remove(&capture->anchors, record->tid);
	if (record->kind == RECORD_MMAP)
		repair_semaphores(capture, record);
	if (capture->probes->uprobes.count)
		debuggers_note(&capture->debuggers, record);
	return capture->sink->take(capture->sink, record);
}

static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/*
 * Without spare descriptors to open the target's ELF files, samples could not be unwound or named.
 */
static struct error *check_spare_descriptors(size_t count)
{
	if (io_has_spare_descriptors(count))
		return NULL;
	return error_new(
		ERROR_FAILED,
		"too few descriptors are left to read the target's files; raise 'ulimit -Hn' or name fewer threads");
}

static void anchor_first_threads(struct capture *capture, const struct target *target)
{
	if (capture->starts_on_exec)
		anchors_add(&capture->anchors, target->launched);
	vec_for(tid, &capture->descriptors.threads)
		anchors_add(&capture->anchors, *tid);
}

struct error *capture_open(const struct capture_options *options, struct capture **out)
{
	SCOPED(drop_capture) struct capture *capture = xcalloc(1, sizeof(*capture));
	SCOPED(buffer_release) struct buffer online = { 0 };
	struct descriptors *d = &capture->descriptors;
	size_t online_count;

	capture->events = options->events;
	capture->probes = options->probes;
	capture->notifier = options->notifier;
	capture->filter.take = filter_take;
	capture->debuggers =
		(struct debuggers){ .events = options->events, .notifier = options->notifier };
	pthread_mutex_init(&d->lock, NULL);
	capture->starts_on_exec = !target_is_named(options->target);
	losses_init(&capture->losses, options->events);
	TRY(queue_init(&capture->queue));

	allow_many_descriptors();
	TRY(check_spare_descriptors(SPARE_DESCRIPTORS));
	io_read_file(ONLINE_CPUS_PATH, &online);
	TRY(target_choose_cpus(options->target, buffer_text(&online), &d->cpus, &online_count));
	hotplug_init(&capture->hotplug, options->target, d);
	channels_build(&d->channels, options->events, options->regs_mask);
	if (options->only_sideband)
		d->channels.count = 1;
	if (options->no_user_chains)
		channels_omit_user_chains(&d->channels);
	TRY(descriptors_map_rings(d, options->ring_size, online_count));
	d->target_channels = d->channels.count;
	d->needs_program = event_list_stores_labels(options->events);
	d->target_filter_fd = options->target_filter_fd;
	d->switch_program_fd = options->switch_program_fd;
	capture->awaits_exec = capture->starts_on_exec && d->target_filter_fd;
	d->program_fd = options->program_fd > 0 ? options->program_fd : -1;
	if (d->program_fd >= 0)
		TRY(descriptors_open_bpf_outputs(d, options->events, options->deep_stacks));
	TRY(descriptors_attach(d, options->target, &options->notifier));
	capture->meter = (struct meter){ .descriptors = d,
					 .events = options->events,
					 .probes = options->probes,
					 .target = options->target,
					 .regs_mask = options->regs_mask };
	if (options->may_change_rates)
		rate_changer_init(&capture->rates, d, options->target);
	capture->needs_anchors = event_list_has_probes(options->events) &&
				 !options->events->support.inherited_reads &&
				 !target_is_machine(options->target);
	if (capture->needs_anchors)
		anchor_first_threads(capture, options->target);
	TRY(check_spare_descriptors(SPARE_DESCRIPTORS));
	*out = MOVE(capture);
	return NULL;
}

/*
 * A thread that is being cloned during PERF_EVENT_IOC_ENABLE can inherit the event still disabled,
 * and passes that state on to its own children. Enabling the event again after the clone has
 * finished reaches that thread.
 */
static void enable_inherited_events(struct descriptors *d)
{
	for (int round = 0; d->threads.count && round < 2; round++) {
		usleep(CLONE_US);
		descriptors_enable(d, true);
	}
}

struct error *capture_start(struct capture *capture, struct record_sink *sink)
{
	TRY(drain_start(&capture->descriptors, &capture->queue, &capture->drain));
	meter_start(&capture->meter);
	if (!capture->starts_on_exec)
		descriptors_enable(&capture->descriptors, true);
	else
		vec_for(descriptor, &capture->descriptors.all)
			if (!descriptor->task)
				ioctl(descriptor->fd, PERF_EVENT_IOC_ENABLE, 0);
	vec_for(pid, &capture->descriptors.processes)
		TRY(procfs_describe(*pid, sink));
	enable_inherited_events(&capture->descriptors);
	if (event_list_has_probes(capture->events) && capture->descriptors.threads.count)
		vec_for(pid, &capture->descriptors.processes)
			debuggers_watch(&capture->debuggers, *pid);
	return NULL;
}

static int output_fd(void *context, enum bpf_output output, int n, uint32_t *cpu)
{
	const struct descriptors *d = capture_descriptors(context);

	size_t position = 0, count = d->channels.count - d->target_channels;

	while (position < count &&
	       d->channels.items[d->target_channels + position].output != output)
		position++;
	if (position == count || (size_t)n >= d->cpus.count)
		return -1;

	/* The bpf-output events come first in `all`, ordered by output and then by CPU. */
	const struct descriptor *descriptor = &d->all.items[position * d->cpus.count + n];

	*cpu = descriptor->cpu;
	return MAX(descriptor->fd, 0);
}

static void attach_to_probes(void *context, enum probe_program kind, int program_fd)
{
	struct descriptors *d = &((struct capture *)context)->descriptors;

	for (uint32_t number = 1; number < d->target_channels; number++) {
		const struct channel *channel = &d->channels.items[number];

		if (channel_probe_program(channel) == kind &&
		    (kind != PROBE_PROGRAM_CHAIN || event_makes_samples(channel->event)))
			descriptors_attach_program(d, number, kind, program_fd);
	}
}

struct program_host capture_program_host(struct capture *capture)
{
	bool has_probes = false;

	vec_for(channel, &capture->descriptors.channels)
		has_probes |= channel->kernel_event && channel->kernel_event->probe;
	return (struct program_host){ output_fd, attach_to_probes, capture, has_probes };
}

const struct descriptors *capture_descriptors(const struct capture *capture)
{
	return &capture->descriptors;
}

const id_vec *capture_first_processes(const struct capture *capture)
{
	return &capture->descriptors.processes;
}

const id_vec *capture_first_threads(const struct capture *capture)
{
	return &capture->descriptors.threads;
}

uint64_t capture_time_ns(const struct capture *capture)
{
	const struct record_order *order = &capture->order;

	return order->heap.count ? MIN(capture->complete_ns, order->heap.items[0].time_ns)
				 : capture->complete_ns;
}

int capture_fd(const struct capture *capture)
{
	return capture->queue.ready_fd;
}

static bool has_due_record(const struct capture *capture)
{
	return capture->order.heap.count &&
	       capture->order.heap.items[0].time_ns <= capture->complete_ns;
}

struct error *capture_deliver(struct capture *capture, struct record_sink *sink, uint64_t budget_ns)
{
	uint64_t deadline_ns = clock_now_ns() + budget_ns, complete_ns;

	for (struct record_block *block = queue_take(&capture->queue, &complete_ns), *next; block;
	     block = next) {
		next = block->next;
		record_order_add(&capture->order, block);
	}
	capture->complete_ns = MAX(capture->complete_ns, complete_ns);
	capture->sink = sink;
	while (has_due_record(capture)) {
		uint64_t until_ns =
			MIN(capture->order.heap.items[0].time_ns + SLICE_NS, capture->complete_ns);

		TRY(record_order_flush(&capture->order, until_ns, &capture->filter));
		if (capture->order.spent)
			queue_recycle(&capture->queue, MOVE(capture->order.spent));
		if (clock_now_ns() > deadline_ns) {
			eventfd_write(capture->queue.ready_fd, 1);
			break;
		}
	}
	return deliver_removals(capture, capture_time_ns(capture));
}

void capture_limit_delay(struct capture *capture, uint64_t delay_ns)
{
	drain_limit_delay(capture->drain, delay_ns);
}

static void stop_sampling(struct capture *capture)
{
	descriptors_enable(&capture->descriptors, false);
	/* The side-band event measures the target's CPU time, so it must stop with the samples. */
	pthread_mutex_lock(&capture->descriptors.lock);
	vec_for(descriptor, &capture->descriptors.all)
		if (descriptor->times_target)
			ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
	pthread_mutex_unlock(&capture->descriptors.lock);
	drain_stop(capture->drain);
}

void capture_stop(struct capture *capture)
{
	stop_sampling(capture);
	meter_stop(&capture->meter);
}

const struct measurement *capture_measure(struct capture *capture)
{
	if (!capture_has_targets(capture))
		meter_stop(&capture->meter);
	return meter_update(&capture->meter, capture_time_ns(capture));
}

void capture_change_rate(struct capture *capture, const struct event *event)
{
	map_release(&capture->sampling_tasks);
	for (uint32_t number = 1; number < capture->descriptors.target_channels; number++)
		if (capture->descriptors.channels.items[number].event == event)
			rate_changer_apply(&capture->rates, number, event_kernel_period(event));
}

bool capture_has_removed(const struct capture *capture, const struct event *event)
{
	vec_for(removal, &capture->removals)
		if (removal->event == event)
			return true;
	return false;
}

void capture_remove_event(struct capture *capture, const struct event *event)
{
	struct descriptors *d = &capture->descriptors;

	if (capture_has_removed(capture, event))
		return;
	vec_push(&capture->removals, (struct removal){ clock_now_ns(), event });
	for (uint32_t number = 1; number < d->target_channels; number++)
		if (d->channels.items[number].event == event)
			descriptors_close_channel(d, number);
}

void capture_close_probes(struct capture *capture)
{
	struct descriptors *d = &capture->descriptors;

	for (uint32_t number = 1; number < d->target_channels; number++)
		if (d->channels.items[number].kernel_event->probe)
			descriptors_close_channel(d, number);
}

void capture_disarm(struct capture *capture)
{
	stop_sampling(capture);
	capture_close_probes(capture);
}

bool capture_has_targets(const struct capture *capture)
{
	return capture->complete_ns != UINT64_MAX;
}

bool capture_is_finished(const struct capture *capture)
{
	return !capture_has_targets(capture) && !capture->order.heap.count;
}

bool capture_follow_cpus(struct capture *capture)
{
	return hotplug_check(&capture->hotplug, &capture->notifier);
}

bool capture_is_at_lock_limit(const struct capture *capture)
{
	const struct descriptors *d = &capture->descriptors;

	return 2 * d->rings.items[RING_SAMPLES].size * d->cpus.count >=
	       ring_locked_limit(d->cpus.count - d->offline.count);
}

size_t capture_backlog(struct capture *capture)
{
	return queue_backlog(&capture->queue);
}

void capture_set_preview(struct capture *capture, struct record_preview *preview)
{
	capture->order.preview = preview;
}

const struct capture_losses *capture_losses(struct capture *capture)
{
	losses_update(&capture->losses, &capture->descriptors, capture_is_finished(capture));
	debuggers_check(&capture->debuggers);

	SCOPED(drop_error) struct error *shortage = check_spare_descriptors(SPARE_DESCRIPTORS / 4);

	if (shortage)
		notify(&capture->notifier, "%s", shortage->message);
	return &capture->losses;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	drain_free(capture->drain);
	descriptors_release(&capture->descriptors);
	record_order_release(&capture->order);
	queue_release(&capture->queue);
	anchors_release(&capture->anchors);
	hotplug_release(&capture->hotplug);
	debuggers_release(&capture->debuggers);
	meter_release(&capture->meter);
	rate_changer_release(&capture->rates);
	vec_release(&capture->removals);
	map_release(&capture->sampling_tasks);
	losses_release(&capture->losses);
	free(capture);
}
