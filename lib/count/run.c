#include "lib/count/run.h"

#include "lib/base/units.h"
#include "lib/capture/capture.h"
#include "lib/capture/files.h"
#include "lib/capture/launch.h"
#include "lib/probe/build.h"
#include "lib/process/procfs.h"
#include "lib/symbol/demangle.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define CHECK_EVERY_NS (20 * NS_PER_MS)
#define GRACE_NS (2 * NS_PER_S)

struct run {
	struct counting *counting;
	struct launch launch;
	struct counters counters;
	/*
	 * With uprobes, a capture of only side-band records keeps them working as the target forks
	 * and loads libraries: see lib/capture/anchors.h and lib/probe/semaphore.h.
	 */
	struct capture *capture;
	struct record_sink ignored;
	VEC(int) pidfds; /* of the running processes that have not exited yet */
	struct rlimit descriptor_limit;

	uint64_t start_ns, reported_ns;
	struct reading *reported; /* the totals at `reported_ns` */
	bool shares_signal;	  /* a signal came from the terminal, so the command got it too */
};

static void list_files(void *context, target_files *out)
{
	const struct count_options *options = context;

	target_list_files(options->target, options->command, out);
}

struct error *counting_open(struct counting *c, const struct count_options *options)
{
	static const int watched[] = { SIGINT, SIGTERM, SIGQUIT, SIGALRM, SIGPIPE, SIGCHLD };
	struct sigaction hangup;
	sigset_t set;

	c->options = *options;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		sigaddset(&set, watched[i]);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* not under nohup */
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, &c->old_mask);
	c->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (c->signal_fd < 0)
		return error_from_errno(errno, "cannot watch for signals");
	return probe_set_build(
		&c->probes, &c->events,
		&(struct event_request){ .specs = options->specs,
					 .notifier = options->warnings,
					 .all_user = options->all_user,
					 .all_kernel = options->all_kernel,
					 .only_counts = true },
		&(struct probe_request){
			.markers = marker_search_of(list_files, &c->options, options->remarks),
			.demangle = demangle });
}

static struct error *ignore_record(struct record_sink *sink UNUSED,
				   const struct record *record UNUSED)
{
	return NULL;
}

static struct error *open_events(struct run *r)
{
	struct counting *c = r->counting;
	struct rlimit highest = { r->descriptor_limit.rlim_max, r->descriptor_limit.rlim_max };

	setrlimit(RLIMIT_NOFILE, &highest);
	if (event_list_has_probes(&c->events)) {
		TRY(capture_open(&(struct capture_options){ .events = &c->events,
							    .probes = &c->probes,
							    .target = c->options.target,
							    .notifier = c->options.warnings,
							    .only_sideband = true },
				 &r->capture));
		TRY(capture_start(r->capture, &r->ignored));
	}
	TRY(counters_open(&r->counters, &c->events, c->options.target, &c->options.warnings));
	vec_for(pid, &r->counters.processes)
		vec_push(&r->pidfds, (int)syscall(SYS_pidfd_open, *pid, 0));
	return target_is_named(c->options.target) ? counters_relocate(&r->counters, false) : NULL;
}

static struct error *start_command(struct run *r)
{
	struct counting *c = r->counting;
	bool must_relocate = false;

	vec_for(event, &c->events.events)
		must_relocate |=
			event_needs_relocation(event) && !target_is_named(c->options.target);
	TRY(launch_start(&r->launch, must_relocate || c->probes.semaphores.count));

	struct error *err = must_relocate ? counters_relocate(&r->counters, true) : NULL;

	if (r->launch.held)
		semaphores_repair(&c->probes.semaphores, r->launch.pid);
	launch_resume(&r->launch);
	return err;
}

static bool has_living_target(struct run *r)
{
	const struct target *target = r->counting->options.target;

	if (r->launch.pid || target_is_machine(target))
		return !r->launch.pid || !launch_wait(&r->launch, 0);
	while (r->pidfds.count &&
	       poll(&(struct pollfd){ vec_last(&r->pidfds), POLLIN, 0 }, 1, 0) > 0)
		close(r->pidfds.items[--r->pidfds.count]);
	vec_for(tid, &target->tids)
		if (procfs_process_of(*tid))
			return true;
	return r->pidfds.count;
}

static struct error *wait_until(struct run *r, uint64_t deadline_ns)
{
	struct counting *c = r->counting;
	struct pollfd fds[] = { { c->signal_fd, POLLIN, 0 },
				{ r->capture ? capture_fd(r->capture) : -1, POLLIN, 0 },
				{ r->pidfds.count && !r->launch.pid ? vec_last(&r->pidfds) : -1,
				  POLLIN, 0 } };
	uint64_t left_ns = MIN(deadline_ns - MIN(deadline_ns, clock_now_ns()),
			       c->options.target->tids.count ? CHECK_EVERY_NS : 3600 * NS_PER_S);
	struct signalfd_siginfo info;

	ppoll(fds, ARRAY_SIZE(fds),
	      &(struct timespec){ (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) }, NULL);
	while (read(c->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		c->was_interrupted |= info.ssi_signo != SIGCHLD;
		r->shares_signal |= info.ssi_signo != SIGCHLD && info.ssi_code == SI_KERNEL;
	}
	return fds[1].revents ? capture_deliver(r->capture, &r->ignored, CHECK_EVERY_NS) : NULL;
}

static void report(struct run *r, uint64_t now_ns,
		   void (*take)(void *context, const struct count_result *result), void *context)
{
	const struct counting *c = r->counting;
	SCOPED(drop_memory)
	struct reading *readings = xcalloc(c->events.sampled, sizeof(*readings));

	counters_read(&r->counters, readings);
	for (size_t i = 0; i < c->events.sampled; i++) {
		struct reading total = readings[i], *before = &r->reported[i];

		total.count = MAX(total.count, before->count);
		readings[i] = (struct reading){ total.count - before->count,
						total.enabled_ns - before->enabled_ns,
						total.running_ns - before->running_ns };
		*before = total;
	}
	take(context, &(struct count_result){
			      .readings = readings,
			      .elapsed_ns = now_ns - r->reported_ns,
			      .end_ns = now_ns - r->start_ns,
			      .has_cpu_times = r->launch.ended && !c->options.interval_ns &&
					       !target_is_named(c->options.target),
			      .user_ns = r->launch.user_ns,
			      .system_ns = r->launch.cpu_ns - r->launch.user_ns,
		      });
	r->reported_ns = now_ns;
}

static void run_release(struct run *r)
{
	counters_release(&r->counters);
	capture_free(r->capture);
	vec_for(fd, &r->pidfds)
		drop_fd(fd);
	vec_release(&r->pidfds);
	launch_release(&r->launch);
	free(r->reported);
	setrlimit(RLIMIT_NOFILE, &r->descriptor_limit); /* for the next run's command */
}

/* A command that prof ends itself has not failed. */
static void end_command(struct run *r)
{
	struct counting *c = r->counting;

	if (launch_wait(&r->launch, r->shares_signal ? GRACE_NS : 0)) {
		c->exit_code = c->exit_code ?: launch_exit_code(r->launch.status);
		if (WIFSIGNALED(r->launch.status) && !c->was_interrupted)
			notify(&c->options.remarks, "the command was killed by SIG%s",
			       sigabbrev_np(WTERMSIG(r->launch.status)) ?: "RT");
		return;
	}
	launch_terminate(&r->launch, &c->options.remarks);
}

struct error *counting_run(struct counting *c,
			   void (*take)(void *context, const struct count_result *result),
			   void *context)
{
	const struct count_options *options = &c->options;
	SCOPED(run_release)
	struct run r = { .counting = c,
			 .ignored = { ignore_record },
			 .reported = xcalloc(c->events.sampled, sizeof(*r.reported)) };

	getrlimit(RLIMIT_NOFILE, &r.descriptor_limit);
	if (options->command)
		TRY(launch_prepare(&r.launch,
				   &(struct launch_options){ .argv = options->command,
							     .signal_mask = &c->old_mask }));
	options->target->launched = r.launch.pid;
	TRY(open_events(&r));
	counters_enable(&r.counters, true);
	r.reported_ns = r.start_ns = clock_now_ns();
	if (options->command)
		TRY(start_command(&r));

	uint64_t end_ns = options->duration_ns ? r.start_ns + options->duration_ns : UINT64_MAX;
	uint64_t next_ns = options->interval_ns ? r.start_ns + options->interval_ns : UINT64_MAX;
	uint64_t now_ns = r.start_ns;

	while (!c->was_interrupted && now_ns < end_ns && has_living_target(&r)) {
		if (now_ns >= next_ns) {
			report(&r, now_ns, take, context);
			next_ns = now_ns + options->interval_ns -
				  (now_ns - next_ns) % options->interval_ns;
		}
		TRY(wait_until(&r, MIN(end_ns, next_ns)));
		now_ns = clock_now_ns();
	}
	now_ns = clock_now_ns();
	counters_enable(&r.counters, false);
	report(&r, now_ns, take, context);
	counters_release(&r.counters);
	if (options->command)
		end_command(&r);
	return NULL;
}

void counting_release(struct counting *c)
{
	probe_set_release(&c->probes);
	event_list_release(&c->events);
	if (c->signal_fd > 0)
		close(c->signal_fd);
}
