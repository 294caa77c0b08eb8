/*
 * Opens the channels on the target. An event follows the threads and children that its thread
 * starts later, but each thread that already runs needs its own, on every CPU. Threads may start
 * while we do that, so we look again until there are no new ones.
 */
#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/descriptors.h"
#include "lib/process/procfs.h"

#include <sys/ioctl.h>

enum {
	MAX_ROUNDS = 16,
	BAD_FILTER = -1 /* as an errno */
};

struct site {
	int pid; /* a thread, a cgroup's descriptor, or -1 for all */
	unsigned long flags;
	bool sideband, samples;
	bool inherit;
	bool on_exec;
	bool is_enabled;
};

struct attachment {
	struct descriptors *d;
	const struct target *target;
	struct map seen; /* threads that have the side band */
	size_t refused;	 /* processes that were not named, and may not be sampled */
};

static bool is_task(const struct site *site)
{
	return site->pid > 0 && !site->flags;
}

/* They are opened on the target, as the kernel puts a probe into the process of each of its events.
 */
static void open_program_holders(struct channel *channel, const struct site *site, int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = channel->attr.config,
					.disabled = 1 };

	for (int slot = 0; slot < PROBE_PROGRAMS; slot++) {
		if (channel->program_holders[slot] ||
		    (slot == PROBE_PROGRAM_ARGUMENTS && !channel->kernel_event->has_hit_program))
			continue;
		int fd = perf_open(&attr, site->pid, cpu, -1, site->flags);
		channel->program_holders[slot] = MAX(fd, 0);
	}
}

static bool open_channel(struct descriptors *d, const struct site *site, uint32_t number,
			 size_t cpu_index)
{
	struct channel *channel = &d->channels.items[number];
	struct perf_event_attr attr = channel->attr;

	if (d->program_fd >= 0 && channel->layout.role == ROLE_SAMPLE &&
	    channel->kernel_event->probe)
		open_program_holders(channel, site, (int)d->cpus.items[cpu_index]);

	attr.inherit = site->inherit;
	/* Such a copy of the side band is only there to be polled, and to give the CPU time. */
	if (!number && !site->sideband)
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.cgroup =
			attr.build_id = 0;
	attr.disabled = site->on_exec || (channel->layout.role == ROLE_SAMPLE && !site->is_enabled);
	attr.enable_on_exec = site->on_exec;

	int leader = channel->layout.role == ROLE_STACK ? vec_last(&d->all).fd : -1;
	const char *filter = channel->event ? channel->event->filter : NULL;

	if (leader >= 0)
		attr.disabled = attr.enable_on_exec = 0;

	SCOPED(drop_fd)
	int fd = perf_open(&attr, site->pid, (int)d->cpus.items[cpu_index], leader, site->flags);

	if (fd >= 0 && filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)) {
		errno = BAD_FILTER;
		return false;
	}
	/* At once, since only threads that start after this get the program. */
	if (fd >= 0 && d->target_filter_fd && !is_task(site)) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, d->target_filter_fd))
			return false;
	} else if (fd >= 0 && d->program_fd >= 0 && attr.type != PERF_TYPE_TRACEPOINT &&
		   attr.sample_period) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, d->program_fd) && d->needs_program)
			return false;
	}
	return descriptors_add(d, MOVE_FD(fd), number, cpu_index, is_task(site) ? site->pid : 0);
}

static struct error *cannot_open(const struct site *site, const struct channel *channel, int errnum)
{
	const char *name = channel->event ? channel->event->name : "events";

	if (errnum == BAD_FILTER && channel->event)
		return error_new(
			ERROR_USAGE,
			"the kernel refuses the filter '%s' for %s; compare its readable arguments or fields with constants, as in 'arg1 > 10' or 'name == \"x\"'",
			channel->event->filter, name);

	struct error *err =
		is_task(site)
			? error_from_errno(errnum, "cannot open %s on process %d", name, site->pid)
			: error_from_errno(errnum, "cannot open %s on the whole machine", name);

	if (errnum == ENOENT && (site->flags & PERF_FLAG_PID_CGROUP))
		return error_advise(
			err,
			"the cgroup lacks the perf_event controller; with cgroup v2, turn any controller on in the root's cgroup.subtree_control");
	if (errnum == EMFILE || errnum == ENFILE)
		return error_advise(
			err,
			"each thread takes a descriptor per event and CPU, so raise 'ulimit -Hn' or name fewer threads");
	if (errnum != EACCES && errnum != EPERM)
		return errnum == ESRCH
			       ? error_advise(err, "it has exited")
			       : error_advise(
					 err,
					 "try the event without terms and modifiers, or -e cpu-clock");
	if (is_task(site))
		return error_advise(err,
				    "it belongs to another user or forbids tracing, so use sudo");
	return error_advise(err, "use sudo, or name a process with -p PID or a command after --");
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

static struct error *open_site(struct descriptors *d, const struct site *site,
			       const id_vec *sampled_cpus)
{
	size_t first = d->all.count;

	for (size_t cpu = 0; cpu < d->cpus.count; cpu++) {
		/* A process may map code on any CPU, whichever ones are sampled. */
		bool samples = site->samples && is_sampled_cpu(d, sampled_cpus, cpu);

		for (uint32_t i = 0; i < (samples ? d->target_channels : site->sideband); i++) {
			if (has_target_filter(d, i))
				continue;
			if (!open_channel(d, site, i, cpu))
				return cannot_open(site, &d->channels.items[i], errno);
			vec_last(&d->all).times_target = samples && !i;
		}
	}
	if (site->samples && is_task(site))
		vec_push(&d->watched, d->all.items[first].fd);
	if (site->samples && is_task(site) && !site->on_exec)
		vec_push(&d->threads, site->pid);
	return NULL;
}

static struct site cpu_site(const struct descriptors *d)
{
	return (struct site){ .pid = d->cgroup_fd ?: -1,
			      .flags = d->cgroup_fd ? PERF_FLAG_PID_CGROUP : 0,
			      .samples = true };
}

static struct error *open_on_cpus(struct descriptors *d, const struct site *site,
				  const struct target *target, uint32_t number)
{
	for (size_t cpu = 0; cpu < d->cpus.count; cpu++)
		if (is_sampled_cpu(d, &target->cpus, cpu) && !open_channel(d, site, number, cpu))
			return cannot_open(site, &d->channels.items[number], errno);
	return NULL;
}

void descriptors_reopen(struct descriptors *d, const struct target *target, uint32_t number,
			uint32_t tid)
{
	struct site site = cpu_site(d);

	if (tid)
		site = (struct site){ .pid = (int)tid,
				      .inherit = !id_vec_contains(&target->tids, tid) };
	site.is_enabled = true;
	error_free(open_on_cpus(d, &site, target, number));
}

static struct error *attach_machine(struct descriptors *d, const struct target *target)
{
	if (target->cgroup)
		TRY(target_open_cgroup(target, &d->cgroup_fd));

	struct site sampled = cpu_site(d);
	/* The side band covers all processes, since any may move into the cgroup. */
	TRY(open_site(d, &(struct site){ .pid = -1, .sideband = true }, &target->cpus));
	TRY(open_site(d, &sampled, &target->cpus));
	io_list_numbers("/proc", &d->processes);
	return NULL;
}

static bool is_named(const struct target *target, uint32_t pid)
{
	return id_vec_contains(&target->pids, pid) || id_vec_contains(&target->trees, pid) ||
	       target->tids.count;
}

static struct error *attach_process(struct attachment *a, uint32_t pid, bool samples)
{
	SCOPED(drop_vec) id_vec threads = { 0 };

	procfs_threads(pid, &threads);
	if (!map_get(&a->seen, pid))
		vec_push(&a->d->processes, pid);
	vec_for(tid, &threads) {
		if (map_get(&a->seen, *tid))
			continue;
		map_put(&a->seen, *tid, 1);

		struct site site = {
			.pid = (int)*tid, .sideband = true, .samples = samples, .inherit = true
		};
		SCOPED(drop_error) struct error *err = open_site(a->d, &site, &a->target->cpus);

		if (err && err->errnum == EACCES && !is_named(a->target, pid))
			a->refused += *tid == pid;
		else if (err && err->errnum != ESRCH)
			return MOVE(err);
	}
	return NULL;
}

static struct error *attach_threads(struct attachment *a, const id_vec *sampled_processes)
{
	vec_for(tid, &a->target->tids) {
		uint32_t pid = procfs_process_of(*tid);

		if (!pid)
			return error_new(
				ERROR_FAILED,
				"there is no thread %u; list a process's threads with 'ps -T -p PID'",
				*tid);
		if (id_vec_contains(sampled_processes, pid))
			continue;
		/* Any thread of its process may map the code that it runs. */
		TRY(attach_process(a, pid, false));
		TRY(open_site(a->d, &(struct site){ .pid = (int)*tid, .samples = true },
			      &a->target->cpus));
	}
	return NULL;
}

static void warn_of_children(const struct target *target, const id_vec *chosen,
			     const struct notifier *notifier)
{
	SCOPED(drop_vec) id_vec family = { 0 };

	if (!target->pids.count)
		return;
	vec_for(pid, chosen)
		vec_push(&family, *pid);
	procfs_add_descendants(&family);

	size_t left_out = family.count - chosen->count;

	if (left_out)
		notify(notifier,
		       "-p leaves out %zu running child process%s, such as %u; use --tree %u to include them",
		       left_out, left_out == 1 ? "" : "es", family.items[chosen->count],
		       target->pids.items[0]);
}

static struct error *attach_running(struct attachment *a, const struct notifier *notifier)
{
	SCOPED(drop_vec) id_vec processes = { 0 };

	TRY(target_list_processes(a->target, &processes));
	warn_of_children(a->target, &processes, notifier);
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
	struct attachment attachment = { .d = d, .target = target };

	if (target_is_machine(target))
		return attach_machine(d, target);
	for (uint32_t number = 1; number < d->target_channels; number++)
		if (has_target_filter(d, number))
			TRY(open_on_cpus(d, &(struct site){ .pid = -1 }, target, number));
	if (!target_is_named(target))
		return open_site(d,
				 &(struct site){ .pid = (int)target->launched,
						 .sideband = true,
						 .samples = true,
						 .inherit = true,
						 .on_exec = true },
				 &target->cpus);

	struct error *err = attach_running(&attachment, notifier);

	map_release(&attachment.seen);
	return err;
}
