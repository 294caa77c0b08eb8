/* Starts a session that open.c has set up, and runs it to its end. */
#include "lib/session/session.h"

#include "lib/analysis/analyses.h"
#include "lib/base/units.h"
#include "lib/probe/semaphore.h"
#include "lib/process/procfs.h"
#include "lib/session/expect.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#define WORK_BUDGET_NS (20 * NS_PER_MS)
#define CHILDREN_WARNING_NS (500 * NS_PER_MS)
#define SWEEP_EVERY_NS (2 * NS_PER_S)
#define CHECK_CPUS_EVERY_NS (500 * NS_PER_MS)
#define GRACE_NS (2 * NS_PER_S)

static struct error *start_command(struct session *s, const struct expectation *expectation)
{
	const struct target *target = &s->settings->target;
	bool is_sampled = !target_is_named(target) || target_is_machine(target);
	bool is_expected = is_sampled && !s->programs.load_error &&
			   expect_command(expectation, s->settings->command);
	bool must_relocate = false;

	vec_for(event, &s->events.events)
		must_relocate |= is_sampled && event_needs_relocation(event);
	TRY(launch_start(&s->launch, is_expected || must_relocate ||
					     (is_sampled && s->probes.semaphores.count)));
	if (must_relocate)
		session_relocate_watchpoints(s, true);
	if (s->launch.held) {
		semaphores_repair(&s->probes.semaphores, s->launch.pid);
		expect_process(expectation, s->launch.pid);
	}
	launch_resume(&s->launch);
	return NULL;
}

static void remove_event(void *session, const struct event *event)
{
	capture_remove_event(((struct session *)session)->capture, event);
}

struct error *session_start(struct session *s, struct sample_sink *sink)
{
	s->resolver = resolver_new(&(struct resolver_options){
		.profile = &s->profile,
		.objects = &s->objects,
		.unwinder = s->settings->unwinder,
		.kernel_lookup = { programs_name_kernel_address, &s->programs },
		.sink = sink,
		.events = &s->events,
		.programs = &s->programs,
		.thread_labels = &s->thread_labels,
		.variables = &s->settings->variables,
		.no_managed_frames = s->settings->no_managed_frames,
		.given_labels = s->settings->labels,
		.defers_unwinding = s->settings->unwind_later,
		.keeps_late_names = s->settings->keeps_late_names,
	});
	analyses_add(&(struct analysis_context){
		.resolver = s->resolver,
		.events = &s->events,
		.probes = &s->probes,
		.wait_program = &s->wait_program,
		.heap = &s->heap,
		.api = s->settings->api,
		.sink = sink,
		.profile = &s->profile,
		.notifier = s->objects.notifier,
		.remove_event = remove_event,
		.session = s,
	});
	s->audit = (struct audit){
		.capture = s->capture,
		.probe_costs = &s->probes.costs,
		.events = &s->events,
		.profile = &s->profile,
		.notes = s->objects.notifier,
		.warnings = s->notifier,
		.limits_quietly = s->settings->limits_quietly,
		.max_overhead_percent = s->settings->max_overhead_percent,
		.has_task_timers =
			!s->settings->per_cpu_timers && !target_is_machine(&s->settings->target),
	};
	struct record_sink *input = resolver_input(s->resolver);
	struct expectation expectation = { &s->objects, &s->thread_labels,
					   resolver_runtimes(s->resolver) };

	if (!s->programs.load_error || target_is_named(&s->settings->target))
		vec_for(pid, capture_first_processes(s->capture))
			expect_process(&expectation, *pid);
	capture_set_preview(s->capture, resolver_preview(s->resolver));
	TRY(capture_start(s->capture, input));
	capture_limit_delay(s->capture, runtimes_wanted_delay_ns(expectation.runtimes));
	watchdog_note_sampling(&s->watchdog, s->profile.start_ns);
	if (s->watchdog.has_closed_probes)
		notify(&s->objects.notifier,
		       "nothing was recorded, because prof's output was blocked until the run was over; start its reader first");
	if (s->settings->off_cpu)
		vec_for(tid, capture_first_threads(s->capture))
			TRY(input->take(input, &(struct record){ .kind = RECORD_OLD_THREAD,
								 .pid = procfs_process_of(*tid),
								 .tid = *tid,
								 .time_ns = s->profile.start_ns }));
	return s->launch.pid && !s->launch.started ? start_command(s, &expectation) : NULL;
}

static void session_stop(struct session *s)
{
	if (s->stopping)
		return;
	capture_stop(s->capture);
	s->profile.end_ns = s->watchdog.stopped_ns ?: clock_now_ns();
	s->stopping = true;
}

static void handle_signals(struct session *s)
{
	struct signalfd_siginfo info;

	while (read(s->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR2)
			s->switch_ns = clock_now_ns();
		if (!sigismember(&s->stop_signals, (int)info.ssi_signo))
			continue;
		s->watchdog.signal = s->signal = (int)info.ssi_signo;
		s->signal_was_shared = info.ssi_code == SI_KERNEL;
		session_stop(s);
	}
}

static void watch_command(struct session *s, uint64_t now_ns)
{
	if (!s->launch.pid || !launch_wait(&s->launch, 0))
		return;
	s->command_ended_ns = s->command_ended_ns ?: now_ns;
	s->profile.exit_status = s->launch.status;
	if (target_is_named(&s->settings->target)) {
		session_stop(s);
	} else if (!s->stopping && !s->warned_of_children &&
		   now_ns - s->command_ended_ns > CHILDREN_WARNING_NS &&
		   capture_has_targets(s->capture)) {
		s->warned_of_children = true;
		notify(&s->notifier,
		       "the command has ended, but processes that it started still run and are being sampled; press Ctrl-C to stop, or use --duration");
	}
}

static void follow_cpus(struct session *s, uint64_t now_ns)
{
	if (s->stopping ||
	    now_ns < (s->cpus_checked_ns ?: s->profile.start_ns) + CHECK_CPUS_EVERY_NS)
		return;
	s->cpus_checked_ns = now_ns;
	if (!capture_follow_cpus(s->capture))
		return;
	programs_set_host(&s->programs, capture_program_host(s->capture));
	if (s->hit_program.object)
		programs_connect(&s->programs, s->hit_program.object);
	if (s->api_program)
		programs_connect(&s->programs, s->api_program);
	if (s->heap.object)
		programs_connect(&s->programs, s->heap.object);
}

struct error *session_poll(struct session *s, int other_fd, int timeout_ms)
{
	struct pollfd fds[] = { { capture_fd(s->capture), POLLIN, 0 },
				{ s->signal_fd, POLLIN, 0 },
				{ other_fd, POLLIN, 0 } };
	uint64_t deadline_ns = s->profile.start_ns + s->settings->duration_ns,
		 now_ns = clock_now_ns();
	bool is_timed = s->settings->duration_ns && !s->stopping;

	if (is_timed)
		timeout_ms = (int)MIN((uint64_t)timeout_ms,
				      (deadline_ns - MIN(now_ns, deadline_ns)) / NS_PER_MS + 1);
	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	now_ns = clock_now_ns();
	if (fds[1].revents)
		handle_signals(s);
	if (is_timed && now_ns >= deadline_ns)
		session_stop(s);
	if (fds[1].revents || s->launch.ended)
		watch_command(s, now_ns);
	follow_cpus(s, now_ns);
	if (!fds[0].revents)
		return NULL;
	TRY(capture_deliver(s->capture, resolver_input(s->resolver), WORK_BUDGET_NS));
	capture_limit_delay(s->capture, runtimes_wanted_delay_ns(resolver_runtimes(s->resolver)));
	if (!s->stopping)
		audit_update(&s->audit);
	now_ns = MIN(capture_time_ns(s->capture), s->stopping ? s->profile.end_ns : now_ns);
	s->delivered_ns = now_ns;
	if (s->settings->releases_objects &&
	    now_ns >= (s->swept_ns ?: s->profile.start_ns) + SWEEP_EVERY_NS) {
		resolver_sweep(s->resolver);
		s->swept_ns = now_ns;
	}
	return resolver_advance(s->resolver, now_ns, session_is_finished(s));
}

bool session_is_finished(const struct session *s)
{
	return capture_is_finished(s->capture);
}

/*
 * Collects the command's exit status. If it is already exiting, or got the same signal from the
 * terminal as prof did, wait briefly for it.
 */
static void await_status(struct session *s)
{
	bool is_ending =
		s->signal_was_shared || (!s->stopping && !target_is_named(&s->settings->target));

	if (s->launch.started && launch_wait(&s->launch, is_ending ? GRACE_NS : 0))
		s->profile.exit_status = s->launch.status;
}

static void warn_of_multiplexing(struct session *s, const struct capture_losses *losses)
{
	/* The side-band event starts a little earlier than the counters do. */
	const uint64_t slack_ns = 20 * NS_PER_MS + losses->target_ns / 20;

	vec_for(event, &s->events.events) {
		uint64_t running_ns =
			losses->events.items[event_index(&s->events, event)].running_ns;

		if (event_needs_hardware(event) && running_ns + slack_ns < losses->target_ns)
			notify(&s->objects.notifier,
			       "%s had a counter for only %s of the time, so its total is too low, though its shares hold; record fewer events at once, or count with 'prof stat'",
			       event->name, format_share(running_ns, losses->target_ns).text);
	}
}

/* Lost closing hits are counted under the event that opens their span. */
static void count_losses(struct session *s, const struct capture_losses *losses)
{
	uint64_t lost_blocks = 0;

	for (size_t i = 0; i < s->events.events.count; i++) {
		const struct event *event = &s->events.events.items[i];
		size_t opener = event_list_opener(&s->events, event) - s->events.events.items;
		uint64_t lost = losses->events.items[i].lost;

		if (i < s->events.sampled) {
			s->profile.events.items[i].lost = lost;
			s->profile.events.items[i].skipped = losses->events.items[i].skipped;
		} else if (event->use == USE_CLOSE) {
			s->profile.events.items[opener].lost += lost;
		}
		if (lost && s->has_limited_rings)
			profile_add_note(
				&s->profile,
				"the rings were as large as the locked-memory limit allows, so a larger -m needs a higher 'ulimit -l' first");
		if (event->analysis == ANALYSIS_HEAP)
			lost_blocks += lost;
		else if (event->use != USE_SAMPLE && lost && session_is_finished(s))
			notify(&s->objects.notifier, "%s hits of %s were lost, so %s; raise -m",
			       format_count(lost).text, event->name,
			       event->use == USE_ANALYSIS ? "some waits are missing"
							  : "some samples' labels are unread");
	}
	vec_for(event, &s->profile.events)
		if (profile_event_is_heap(event))
			event->lost = lost_blocks;
}

void session_update_profile(struct session *s)
{
	const struct capture_losses *losses = capture_losses(s->capture);
	struct profile *profile = &s->profile;

	if (!s->stopping)
		profile->end_ns = clock_now_ns();
	count_losses(s, losses);
	profile->lost_sideband = losses->sideband;
	profile->throttles = losses->throttles;
	profile->recorder_stats = resolver_stats(s->resolver);
	profile->finished = session_is_finished(s);
	resolver_collect_names(s->resolver, profile->finished);
	if (!profile->finished)
		return;
	warn_of_multiplexing(s, losses);
	thread_labels_finish(&s->thread_labels);
	await_status(s);
	audit_finish(&s->audit,
		     s->stopping || target_is_named(&s->settings->target) ? 0 : s->launch.cpu_ns);
}

void session_start_afresh(struct session *s)
{
	tables_reset(&s->profile.tables);
	s->profile.late.file_number++;
	resolver_collect_names(s->resolver, false);
}

void session_close(struct session *s)
{
	watchdog_forget_capture(&s->watchdog);
	resolver_free(MOVE(s->resolver));
	audit_release(&s->audit);
	capture_free(MOVE(s->capture));
	thread_labels_release(&s->thread_labels);
	hit_program_release(&s->hit_program);
	heap_plan_release(&s->heap);
	bpf_object__close(MOVE(s->api_program));
	wait_program_release(&s->wait_program);
	programs_release(&s->programs);
	probe_set_release(&s->probes);
	event_list_release(&s->events);
	launch_terminate(&s->launch, &s->remarks);
}

int session_exit_code(const struct session *s)
{
	int status = s->profile.exit_status;

	return status == NO_EXIT_STATUS ? 0 : launch_exit_code(status);
}

void session_release(struct session *s)
{
	if (!s->settings)
		return;
	/* After a failure of ours, a command that has started runs on unharmed. */
	launch_release(&s->launch);
	session_close(s);
	fflush(stdout); /* while the watchdog can still end a wait for its reader */
	watchdog_stop(&s->watchdog);
	drop_fd(&s->signal_fd);
	object_store_release(&s->objects);
	profile_release(&s->profile);
}
