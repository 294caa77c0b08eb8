#include "lib/count/counters.h"

#include "lib/base/io.h"
#include "lib/capture/hotplug.h"
#include "lib/capture/refusal.h"
#include "lib/capture/watch.h"
#include "lib/process/procfs.h"

#include <sys/ioctl.h>

enum {
	MAX_ATTEMPTS = 16
};

/* A thread on any CPU, or one CPU. */
struct place {
	int pid; /* a thread, a cgroup's descriptor, or -1 for all */
	int cpu;
	unsigned long flags;
	bool inherit, on_exec;
	size_t first; /* the position of the first counter that was opened there */
};

uint64_t reading_scaled(const struct reading *reading)
{
	if (!reading->running_ns || !reading_is_multiplexed(reading))
		return reading->count;
	return (unsigned __int128)reading->count * reading->enabled_ns / reading->running_ns;
}

/* The kernel's groups cannot mix the PMUs of different cores, so each gets a group of its own. */
static int find_leader(const struct counters *c, const struct place *place,
		       const struct open_counter *member)
{
	for (size_t i = place->first; member->event->group && i < c->all.count; i++) {
		const struct open_counter *other = &c->all.items[i];

		if (other->event->group == member->event->group &&
		    other->part->core_pmu == member->part->core_pmu)
			return other->fd;
	}
	return -1;
}

static struct error *open_counter(struct counters *c, const struct place *place,
				  const struct event *event, const struct kernel_event *part)
{
	struct open_counter counter = {
		.task = place->cpu < 0 ? place->pid : 0,
		.event = event,
		.part = part,
		.attr = part->attr,
		.gives_enabled_time =
			c->all.count == place->first || vec_last(&c->all).event != event,
		.starts_on_exec = place->on_exec,
	};

	counter.attr.sample_period = counter.attr.freq = 0;
	counter.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	counter.attr.inherit = place->inherit;

	struct perf_event_attr attr = counter.attr;
	int leader = find_leader(c, place, &counter);

	attr.disabled = leader < 0; /* the members of a group follow their leader */
	attr.enable_on_exec = leader < 0 && place->on_exec;
	counter.fd = perf_open(&attr, place->pid, place->cpu, leader, place->flags);
	if (counter.fd < 0)
		return explain_refusal(event, counter.task, place->flags, errno);
	vec_push(&c->all, counter);
	if (event->filter && ioctl(counter.fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return explain_refusal(event, counter.task, place->flags, BAD_FILTER);
	return NULL;
}

static struct error *open_place(struct counters *c, struct place place)
{
	place.first = c->all.count;
	vec_for(event, &c->events->events)
		vec_for(part, &event->kernel_events)
			if (!part->is_uncore &&
			    (place.cpu < 0 || kernel_event_runs_on(part, place.cpu)))
				TRY(open_counter(c, &place, event, part));
	return NULL;
}

static struct error *open_uncore(struct counters *c, const struct target *target,
				 const struct notifier *notifier)
{
	vec_for(event, &c->events->events) {
		const struct kernel_event *part = event->kernel_events.items;

		if (!event->kernel_events.count || !part->is_uncore)
			continue;
		if (!target->whole_machine)
			notify(notifier, "%s counts for the whole machine, whatever the target",
			       event->name);
		vec_for(cpu, &part->cpus)
			TRY(open_counter(c, &(struct place){ -1, (int)*cpu, .first = c->all.count },
					 event, part));
	}
	return NULL;
}

static struct error *open_machine(struct counters *c, const struct target *target)
{
	SCOPED(buffer_release) struct buffer online = { 0 };
	SCOPED(drop_vec) id_vec all = { 0 };
	SCOPED(drop_fd) int cgroup = -1;
	size_t count;

	io_read_file(ONLINE_CPUS_PATH, &online);
	TRY(target_choose_cpus(target, buffer_text(&online), &all, &count));
	if (target->cgroup)
		TRY(target_open_cgroup(target, &cgroup));
	vec_for(cpu, target->cpus.count ? &target->cpus : &all)
		TRY(open_place(c,
			       (struct place){ cgroup, (int)*cpu,
					       .flags = cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP }));
	return NULL;
}

static void close_from(struct counters *c, size_t first)
{
	while (c->all.count > first)
		close(c->all.items[--c->all.count].fd);
}

static struct error *open_thread(struct counters *c, uint32_t tid, bool inherit)
{
	size_t first = c->all.count;
	SCOPED(drop_error)
	struct error *err = open_place(c, (struct place){ (int)tid, -1, .inherit = inherit });

	if (!err || err->errnum != ESRCH)
		return MOVE(err);
	close_from(c, first);
	return NULL;
}

static struct error *list_threads(struct counters *c, const struct target *target, struct map *out)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	c->processes.count = 0;
	TRY(target_list_processes(target, &c->processes));
	vec_for(pid, &c->processes)
		procfs_threads(*pid, &threads);
	vec_for(tid, &threads)
		map_put(out, *tid, 1);
	return NULL;
}

/*
 * A thread that starts meanwhile may or may not have inherited the counters, and would be counted
 * twice or never. So if one appears, all are opened again.
 */
static struct error *open_processes(struct counters *c, const struct target *target,
				    const struct notifier *notifier)
{
	for (int attempt = 1;; attempt++) {
		SCOPED(map_release) struct map before = { 0 }, after = { 0 };
		bool has_new_threads = false;

		TRY(list_threads(c, target, &before));
		map_for(slot, &before)
			TRY(open_thread(c, slot->key, true));
		TRY(list_threads(c, target, &after));
		map_for(slot, &after)
			has_new_threads |= !map_get(&before, slot->key);
		if (has_new_threads && attempt == MAX_ATTEMPTS)
			notify(notifier,
			       "the target starts threads so often that a few may be left out of the counts");
		if (!has_new_threads || attempt == MAX_ATTEMPTS)
			return NULL;
		close_from(c, 0);
	}
}

static struct error *open_running(struct counters *c, const struct target *target,
				  const struct notifier *notifier)
{
	TRY(open_processes(c, target, notifier));
	target_warn_of_children(target, &c->processes, notifier);
	vec_for(tid, &target->tids) {
		uint32_t pid;

		TRY(target_process_of_thread(*tid, &pid));
		if (!id_vec_contains(&c->processes, pid))
			TRY(open_thread(c, *tid, false));
	}
	return NULL;
}

struct error *counters_open(struct counters *c, const struct event_list *events,
			    const struct target *target, const struct notifier *notifier)
{
	c->events = events;
	if (target_is_machine(target))
		TRY(open_machine(c, target));
	else if (target_is_named(target))
		TRY(open_running(c, target, notifier));
	else
		TRY(open_place(c, (struct place){ (int)target->launched, -1, .inherit = true,
						  .on_exec = true }));
	return open_uncore(c, target, notifier);
}

void counters_enable(struct counters *c, bool on)
{
	vec_for(counter, &c->all)
		if (!on || !counter->starts_on_exec)
			ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

struct error *counters_relocate(struct counters *c, bool is_running)
{
	vec_for(event, &c->events->events) {
		bool is_placed = !event_needs_relocation(event);

		vec_for(counter, &c->all)
			if (counter->event == event && event_needs_relocation(event))
				is_placed |= watch_move(
					counter->fd, counter->attr,
					watch_find_bias(&event->watch,
							procfs_process_of(counter->task)),
					is_running);
		if (!is_placed)
			return error_new(
				ERROR_FAILED,
				"%s cannot be watched, as the target has not loaded its file; name that program itself as the command, or attach with -p",
				event->name);
	}
	return NULL;
}

static struct reading read_event(const struct counters *c, const struct event *event)
{
	struct reading sum = { 0 }, one;

	vec_for(counter, &c->all) {
		if (counter->event != event || read(counter->fd, &one, sizeof(one)) != sizeof(one))
			continue;
		sum.count += one.count;
		sum.enabled_ns += counter->gives_enabled_time ? one.enabled_ns : 0;
		sum.running_ns += one.running_ns;
	}
	/* Only hardware can run short of counters, and its parts run one at a time. */
	sum.running_ns =
		event_needs_hardware(event) ? MIN(sum.running_ns, sum.enabled_ns) : sum.enabled_ns;
	return sum;
}

void counters_read(const struct counters *c, struct reading *out)
{
	vec_for(event, &c->events->events) {
		struct reading reading = read_event(c, event);

		if (event->use == USE_SAMPLE) {
			out[event_index(c->events, event)] = reading;
			continue;
		}

		/* It counts a function's jumps back to its entry, which are not calls. */
		uint64_t *calls = &out[event->loops_of].count;

		*calls -= MIN(*calls, reading.count);
	}
}

void counters_release(struct counters *c)
{
	close_from(c, 0);
	vec_release(&c->all);
	vec_release(&c->processes);
}
