/*
 * Opens the channels on the target with perf_event_open.
 *
 * With attr.inherit, an event follows the threads and children that its thread starts later. But
 * each thread that is already running needs its own event on every CPU. More threads may start
 * meanwhile, so /proc is listed again until no new thread appears.
 */
#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/descriptors.h"
#include "lib/capture/refusal.h"
#include "lib/process/procfs.h"

#include <sys/ioctl.h>

enum {
	MAX_ROUNDS = 16
};

struct event_scope {
	int pid; /* a thread, a cgroup's descriptor, or -1 for all */
	unsigned long flags;
	bool sideband, samples;
	bool inherit;
	bool on_exec;
	bool is_enabled;
};

struct attach_state {
	struct descriptors *d;
	const struct target *target;
	struct map seen; /* threads that have the side-band event */
	size_t refused;	 /* descendants that this user may not sample */
};

static bool is_task(const struct event_scope *scope)
{
	return scope->pid > 0 && !scope->flags;
}

/*
 * Opens the disabled events that hold a uprobe's BPF programs: see descriptors_attach_program().
 * They are opened on the target rather than on prof, since the kernel inserts a uprobe into the
 * process of every event that uses it.
 */
static void open_program_holders(struct channel *channel, const struct event_scope *scope, int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = channel->attr.config,
					.disabled = 1 };
	int *holder = &channel->program_holders[channel_probe_program(channel)];

	if (!*holder) {
		int fd = perf_open(&attr, scope->pid, cpu, -1, scope->flags);

		*holder = MAX(fd, 0);
	}
}

/* The descriptor that leads the channel's group on that thread and CPU, or -1 if it is to lead. */
static int find_leader(const struct descriptors *d, const struct channel *channel, uint32_t task,
		       uint32_t cpu)
{
	int leader = -1;

	if (channel->layout.role == ROLE_STACK)
		return vec_last(&d->all).fd;
	for (size_t i = d->all.count; channel->event && channel->event->group && i--;) {
		const struct descriptor *other = &d->all.items[i];
		const struct event *event = d->channels.items[other->channel].event;

		if (other->task != task || other->cpu != cpu)
			break;
		if (event && event->group == channel->event->group)
			leader = other->fd;
	}
	return leader;
}

static bool open_channel(struct descriptors *d, const struct event_scope *scope, uint32_t number,
			 size_t cpu_index)
{
	struct channel *channel = &d->channels.items[number];
	struct perf_event_attr attr = channel->attr;

	if ((!is_task(scope) && id_vec_contains(&d->offline, d->cpus.items[cpu_index])) ||
	    channel->is_closed)
		return true;
	if (channel->event &&
	    !kernel_event_runs_on(channel->kernel_event, d->cpus.items[cpu_index]))
		return true;
	if (d->program_fd >= 0 && channel->layout.role == ROLE_SAMPLE &&
	    channel->kernel_event->probe)
		open_program_holders(channel, scope, (int)d->cpus.items[cpu_index]);

	attr.inherit = scope->inherit;
	/*
	 * Another event already reports this thread's mmaps and forks. This one is opened only to
	 * be polled for POLLHUP, and to measure CPU time.
	 */
	if (!number && !scope->sideband)
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.cgroup =
			attr.build_id = 0;
	attr.disabled =
		scope->on_exec || (channel->layout.role == ROLE_SAMPLE && !scope->is_enabled);
	attr.enable_on_exec = scope->on_exec;

	int leader =
		find_leader(d, channel, is_task(scope) ? scope->pid : 0, d->cpus.items[cpu_index]);
	const char *filter = channel->event ? channel->event->filter : NULL;

	if (leader >= 0)
		attr.disabled = attr.enable_on_exec = 0;

	SCOPED(drop_fd)
	int fd = perf_open(&attr, scope->pid, (int)d->cpus.items[cpu_index], leader, scope->flags);

	if (fd >= 0 && filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)) {
		errno = BAD_FILTER;
		return false;
	}
	/* Attach the program now, since only threads that start after this inherit it. */
	if (fd >= 0 && d->switch_program_fd && channel_samples_switches(channel)) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, d->switch_program_fd))
			return false;
	} else if (fd >= 0 && d->target_filter_fd && !is_task(scope)) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, d->target_filter_fd))
			return false;
	} else if (fd >= 0 && d->program_fd >= 0 && attr.type != PERF_TYPE_TRACEPOINT &&
		   attr.sample_period) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, d->program_fd) && d->needs_program)
			return false;
	}
	return descriptors_add(d, MOVE_FD(fd), number, cpu_index, is_task(scope) ? scope->pid : 0);
}

static struct error *cannot_open(const struct event_scope *scope, const struct channel *channel,
				 int errnum)
{
	return explain_refusal(channel->event, is_task(scope) ? scope->pid : 0, scope->flags,
			       errnum);
}

static bool has_target_filter(const struct descriptors *d, uint32_t number)
{
	const struct event *event = d->channels.items[number].event;

	return d->target_filter_fd && event && event->kind == EVENT_COUNTER;
}

bool descriptors_is_per_cpu(const struct descriptors *d, const struct target *target,
			    uint32_t number)
{
	return target_is_machine(target) || has_target_filter(d, number);
}

static bool is_sampled_cpu(const struct descriptors *d, const id_vec *sampled_cpus, size_t cpu)
{
	return !sampled_cpus->count || id_vec_contains(sampled_cpus, d->cpus.items[cpu]);
}

static struct error *open_scope_on(struct descriptors *d, const struct event_scope *scope,
				   const id_vec *sampled_cpus, size_t cpu)
{
	/* A process may map code on any CPU, whichever ones are sampled. */
	bool samples = scope->samples && is_sampled_cpu(d, sampled_cpus, cpu);
	size_t first = d->all.count;

	for (uint32_t i = 0; i < (samples ? d->target_channels : scope->sideband); i++)
		if (!has_target_filter(d, i) && !open_channel(d, scope, i, cpu))
			return cannot_open(scope, &d->channels.items[i], errno);
	if (d->all.count > first)
		d->all.items[first].times_target = samples;
	return NULL;
}

static struct error *open_scope(struct descriptors *d, const struct event_scope *scope,
				const id_vec *sampled_cpus)
{
	size_t first = d->all.count;

	for (size_t cpu = 0; cpu < d->cpus.count; cpu++)
		TRY(open_scope_on(d, scope, sampled_cpus, cpu));
	if (scope->samples && is_task(scope))
		vec_push(&d->watched, d->all.items[first].fd);
	if (scope->samples && is_task(scope) && !scope->on_exec)
		vec_push(&d->threads, scope->pid);
	return NULL;
}

static struct event_scope cpu_scope(const struct descriptors *d)
{
	return (struct event_scope){ .pid = d->cgroup_fd ?: -1,
				     .flags = d->cgroup_fd ? PERF_FLAG_PID_CGROUP : 0,
				     .samples = true };
}

static struct error *open_on_cpus(struct descriptors *d, const struct event_scope *scope,
				  const struct target *target, uint32_t number)
{
	for (size_t cpu = 0; cpu < d->cpus.count; cpu++)
		if (is_sampled_cpu(d, &target->cpus, cpu) && !open_channel(d, scope, number, cpu))
			return cannot_open(scope, &d->channels.items[number], errno);
	return NULL;
}

void descriptors_reopen(struct descriptors *d, const struct target *target, uint32_t number,
			uint32_t tid)
{
	struct event_scope scope = cpu_scope(d);

	if (tid)
		scope = (struct event_scope){ .pid = (int)tid,
					      .inherit = !id_vec_contains(&target->tids, tid) };
	scope.is_enabled = true;
	d->channels.items[number].is_closed = false;
	error_free(open_on_cpus(d, &scope, target, number));
}

struct error *descriptors_revive_cpu(struct descriptors *d, const struct target *target, size_t cpu)
{
	struct event_scope scope = cpu_scope(d);

	scope.is_enabled = true;
	TRY(descriptors_renew_outputs(d, cpu));
	if (target_is_machine(target))
		return open_scope_on(d, &(struct event_scope){ .pid = -1, .sideband = true },
				     &target->cpus, cpu)
			       ?: open_scope_on(d, &scope, &target->cpus, cpu);
	for (uint32_t number = 1; number < d->target_channels; number++)
		if (has_target_filter(d, number) && is_sampled_cpu(d, &target->cpus, cpu) &&
		    !open_channel(d, &scope, number, cpu))
			return cannot_open(&scope, &d->channels.items[number], errno);
	return NULL;
}

static struct error *attach_machine(struct descriptors *d, const struct target *target)
{
	if (target->cgroup)
		TRY(target_open_cgroup(target, &d->cgroup_fd));

	struct event_scope sampled = cpu_scope(d);
	/* Side-band records cover all processes, since any of them may move into the cgroup. */
	TRY(open_scope(d, &(struct event_scope){ .pid = -1, .sideband = true }, &target->cpus));
	TRY(open_scope(d, &sampled, &target->cpus));
	procfs_processes(&d->processes);
	return NULL;
}

static bool is_named(const struct target *target, uint32_t pid)
{
	return id_vec_contains(&target->pids, pid) || id_vec_contains(&target->trees, pid) ||
	       target->tids.count;
}

static struct error *too_many_threads(const struct descriptors *d, size_t threads)
{
	size_t each = 0;

	for (uint32_t number = 0; number < d->target_channels; number++)
		each += has_target_filter(d, number) ? 0 : d->cpus.count;
	return error_new(
		ERROR_FAILED,
		"each thread takes %zu descriptors, %zu on each CPU, so %s threads take %s; raise 'ulimit -Hn' or name fewer threads",
		each, each / MAX(d->cpus.count, 1), format_count(threads).text,
		format_count(threads * each).text);
}

static struct error *attach_process(struct attach_state *a, uint32_t pid, bool samples)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	procfs_threads(pid, &threads);
	if (!map_get(&a->seen, pid))
		vec_push(&a->d->processes, pid);
	vec_for(tid, &threads) {
		if (map_get(&a->seen, *tid))
			continue;
		map_put(&a->seen, *tid, 1);

		struct event_scope scope = {
			.pid = (int)*tid, .sideband = true, .samples = samples, .inherit = true
		};
		SCOPED(drop_error) struct error *err = open_scope(a->d, &scope, &a->target->cpus);

		if (err && err->errnum == EMFILE)
			return too_many_threads(
				a->d, a->seen.count + (threads.items + threads.count - tid - 1));
		if (err && err->errnum == EACCES && !is_named(a->target, pid))
			a->refused += *tid == pid;
		else if (err && err->errnum != ESRCH)
			return MOVE(err);
	}
	return NULL;
}

static struct error *attach_threads(struct attach_state *a, const id_vec *sampled_processes)
{
	vec_for(tid, &a->target->tids) {
		uint32_t pid;

		TRY(target_process_of_thread(*tid, &pid));
		if (id_vec_contains(sampled_processes, pid))
			continue;
		/* Any thread of the process may map code that the sampled thread then runs. */
		TRY(attach_process(a, pid, false));
		TRY(open_scope(a->d, &(struct event_scope){ .pid = (int)*tid, .samples = true },
			       &a->target->cpus));
	}
	return NULL;
}

static struct error *attach_running(struct attach_state *a, const struct notifier *notifier)
{
	SCOPED(drop_vec) id_vec processes = { 0 };

	TRY(target_list_processes(a->target, &processes));
	target_warn_of_children(a->target, &processes, notifier);
	for (int round = 0; round < MAX_ROUNDS; round++) {
		size_t before = a->seen.count;

		vec_for(pid, &processes)
			TRY(attach_process(a, *pid, true));
		if (a->seen.count == before)
			break;
		if (a->target->trees.count)
			procfs_add_descendants(&processes);
	}
	a->d->may_overlap = a->seen.count > 1;
	TRY(attach_threads(a, &processes));
	if (a->refused)
		notify(notifier,
		       "%zu descendant%s may not be sampled by this user; use sudo to include them",
		       a->refused, plural(a->refused));
	return a->d->watched.count
		       ? NULL
		       : error_new(ERROR_FAILED, "the target has exited; name one that is running");
}

struct error *descriptors_attach(struct descriptors *d, const struct target *target,
				 const struct notifier *notifier)
{
	struct attach_state state = { .d = d, .target = target };

	if (target_is_machine(target))
		return attach_machine(d, target);
	for (uint32_t number = 1; number < d->target_channels; number++)
		if (has_target_filter(d, number))
			TRY(open_on_cpus(d, &(struct event_scope){ .pid = -1 }, target, number));
	if (!target_is_named(target))
		return open_scope(d,
				  &(struct event_scope){ .pid = (int)target->launched,
							 .sideband = true,
							 .samples = true,
							 .inherit = true,
							 .on_exec = true },
				  &target->cpus);

	struct error *err = attach_running(&state, notifier);

	map_release(&state.seen);
	return err;
}
