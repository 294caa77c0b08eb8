/* session_open(): forks the command, builds the events and opens the capture. */
#include "lib/session/session.h"

#include "lib/analysis/api/api.h"
#include "lib/analysis/offcpu/goroutines.h"
#include "lib/arch/host.h"
#include "lib/base/units.h"
#include "lib/capture/files.h"
#include "lib/capture/return_probes.h"
#include "lib/capture/watch.h"
#include "lib/label/scope.h"
#include "lib/probe/build.h"
#include "lib/session/describe.h"
#include "lib/symbol/demangle.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>

static void keep_warning(void *context, const char *text)
{
	struct session *s = context;

	if (profile_add_note(&s->profile, text))
		notify(&s->notifier, "%s", text);
}

static void list_files(void *context, target_files *out)
{
	const struct live_settings *settings = context;

	target_list_files(&settings->target, settings->command, out);
}

static bool has_scope_labels(struct live_settings *settings)
{
	SCOPED(target_files_release) target_files files = { 0 };

	list_files(settings, &files);
	vec_for(file, &files) {
		SCOPED(drop_elf_file)
		struct elf_file *elf = elf_file_open(file->open_path ?: file->path);

		if (elf && scopes_are_in_file(elf))
			return true;
	}
	return false;
}

static struct error *take_over_signals(struct session *s)
{
	static const int stopping[] = { SIGINT, SIGTERM, SIGQUIT, SIGALRM, SIGXCPU };
	/*
	 * SIGPIPE and SIGXFSZ become write errors, so that prof can clean up. SIGUSR1 is usually
	 * meant for the service that is being profiled, and so is SIGUSR2 unless several files are
	 * written.
	 */
	static const int ignored[] = { SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2 };
	struct sigaction hangup;

	sigemptyset(&s->stop_signals);
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++)
		sigaddset(&s->stop_signals, stopping[i]);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* not under nohup */
		sigaddset(&s->stop_signals, SIGHUP);
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);

	sigset_t set = s->stop_signals;
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	s->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return s->signal_fd < 0 ? error_from_errno(errno, "cannot watch for signals") : NULL;
}

/* A stack size that the user gives is a limit, so it turns deep stacks off. */
static bool wants_deep_stacks(const struct session *s)
{
	bool wants = false;

	vec_for(spec, &s->settings->events)
		if (spec->sampling.stack_size && spec->use != USE_ANALYSIS)
			return false;
	vec_for(event, &s->events.events)
		wants |= !event_has_hits(event) && event->sampling.call_graph == CALL_GRAPH_DWARF;
	return wants && !s->settings->sampling.stack_size;
}

static struct error *choose_goroutine_probes(struct session *s)
{
	struct live_settings *settings = s->settings;
	bool has_go = settings->off_cpu && target_has_go(&settings->target, settings->command);

	if (settings->goroutines && !has_go)
		return error_new(
			ERROR_USAGE,
			"--goroutines needs a Go program as the target; name it as the command or with -p, or use --off-cpu");
	if (settings->goroutines)
		return goroutine_probes_add(&settings->events);
	if (has_go && !target_is_machine(&settings->target))
		notify(&s->objects.notifier,
		       "a goroutine that waits is on no thread, so --off-cpu does not see it; add --goroutines");
	return NULL;
}

static struct error *build_events(struct session *s)
{
	struct live_settings *settings = s->settings;

	TRY(choose_goroutine_probes(s));

	struct event_request request = {
		.specs = &settings->events,
		.sampling = settings->sampling,
		.notifier = s->objects.notifier,
		.sampled_cpus = !target_is_machine(&settings->target) || settings->target.cgroup ? 0 : settings->target.cpus.count ?: (size_t)sysconf(_SC_NPROCESSORS_ONLN),
		.off_cpu = settings->off_cpu,
		.all_user = settings->all_user,
		.all_kernel = settings->all_kernel,
		.spans_take_stacks = settings->spans && has_scope_labels(settings),
	};
	struct probe_request probes = {
		.markers = marker_search_of(list_files, settings, s->remarks),
		.demangle = demangle,
		.hit_program = &s->hit_program,
	};
	struct utsname system;

	hit_program_init(&s->hit_program, &s->programs);
	TRY(probe_set_build(&s->probes, &s->events, &request, &probes));
	uname(&system);
	return return_probes_check(&s->events, &settings->target, system.release);
}

void session_relocate_watchpoints(struct session *s, bool is_running)
{
	vec_for(event, &s->events.events) {
		struct map *biases = &s->probes.watch_biases.items[event_index(&s->events, event)];

		if (!event_needs_relocation(event))
			continue;
		capture_relocate_watchpoint(s->capture, event, is_running, biases);
		if (!biases->count)
			notify(&s->objects.notifier,
			       "%s is not watched, as the target had not loaded its file when recording began; name that program itself as the command, or attach with -p",
			       event->name);
	}
}

static bool has_default_rate(const struct event_list *events)
{
	vec_for(event, &events->events)
		if (event->has_default_rate)
			return true;
	return false;
}

static struct error *open_capture(struct session *s)
{
	struct live_settings *settings = s->settings;
	struct capture_options capture = {
		.events = &s->events,
		.probes = &s->probes,
		.target = &settings->target,
		.regs_mask = HOST_SAMPLE_REGS,
		.ring_size = settings->ring_size,
		.deep_stacks = wants_deep_stacks(s),
		.may_change_rates =
			settings->max_overhead_percent > 0 || has_default_rate(&s->events),
		.notifier = s->objects.notifier,
	};

	if (programs_open(&s->programs, capture.deep_stacks) &&
	    event_list_stores_labels(&s->events))
		hit_program_send_stored_labels(&s->hit_program);
	capture.program_fd = s->programs.first_fd;
	if (settings->off_cpu && s->events.support.kernel_samples)
		capture.switch_program_fd =
			wait_program_load(&s->wait_program, &s->programs,
					  !settings->target.tids.count, s->objects.notifier);
	if (settings->per_cpu_timers && !target_is_machine(&settings->target)) {
		TRY(programs_load_target_filter(&s->programs));
		capture.target_filter_fd = s->programs.first_fd;
	}
	capture.no_user_chains =
		!s->programs.load_error && !target_has_go(&settings->target, settings->command);
	thread_labels_init(&s->thread_labels, &s->programs, &settings->variables,
			   capture.no_user_chains, s->objects.notifier);
	TRY(capture_open(&capture, &s->capture));
	TRY(watchdog_start(&s->watchdog,
			   &(struct watchdog_options){ .capture = s->capture,
						       .probes = &s->probes,
						       .command = &s->launch,
						       .duration_ns = settings->duration_ns,
						       .signals = s->stop_signals }));
	s->has_limited_rings = capture_is_at_lock_limit(s->capture);
	if (target_is_named(&settings->target))
		session_relocate_watchpoints(s, false);
	programs_set_host(&s->programs, capture_program_host(s->capture));
	hit_program_attach(&s->hit_program, &s->probes);
	TRY(heap_plan_attach(&s->heap, &s->programs, &s->events, &s->probes, s->remarks));
	if (settings->api)
		TRY(api_attach(&s->programs, &s->events, &s->api_program));
	if (!capture.target_filter_fd)
		return NULL;
	if (!target_is_named(&settings->target))
		programs_add_target(&s->programs, s->launch.pid);
	vec_for(pid, capture_first_processes(s->capture))
		programs_add_target(&s->programs, *pid);
	return NULL;
}

/* The command runs unobserved meanwhile, and is then attached to like any running process. */
static struct error *wait_out_delay(struct session *s)
{
	struct live_settings *settings = s->settings;
	struct pollfd signals = { s->signal_fd, POLLIN, 0 };
	struct signalfd_siginfo info;

	if (s->launch.pid)
		TRY(launch_start(&s->launch, false));
	for (uint64_t end_ns = clock_now_ns() + settings->delay_ns, now_ns;
	     (now_ns = clock_now_ns()) < end_ns;) {
		if (poll(&signals, 1, (int)MIN((end_ns - now_ns) / NS_PER_MS + 1, INT32_MAX)) > 0 &&
		    read(s->signal_fd, &info, sizeof(info)) == sizeof(info) &&
		    sigismember(&s->stop_signals, (int)info.ssi_signo))
			return error_new(ERROR_FAILED,
					 "stopped during the delay of -D, so nothing was recorded");
		if (s->launch.pid && launch_wait(&s->launch, 0))
			return error_new(
				ERROR_FAILED,
				"the command ended during the delay of -D; give a shorter one");
	}
	settings->attaches_to_command = !target_is_named(&settings->target);
	if (settings->attaches_to_command)
		vec_push(&settings->target.trees, s->launch.pid);
	return NULL;
}

struct error *session_open(struct session *s, struct live_settings *settings,
			   struct launch_options streams, struct notifier notifier,
			   struct notifier remarks)
{
	profile_init(&s->profile);
	s->profile.has_wall_clock = settings->wall_clock;
	s->settings = settings;
	s->signal_fd = -1;
	s->notifier = notifier;
	s->remarks = remarks;
	s->objects.notifier = (struct notifier){ keep_warning, s };

	if (settings->heap_mean)
		TRY(heap_plan_init(&s->heap,
				   &(struct heap_request){ settings->heap_mean,
							   settings->has_heap_mean,
							   &settings->target, settings->command,
							   s->objects.notifier },
				   &settings->events));
	streams.argv = settings->command;
	streams.environment = &s->heap.environment;
	if (settings->command)
		TRY(launch_prepare(&s->launch, &streams));
	settings->target.launched = s->launch.pid;
	TRY(take_over_signals(s));
	TRY(build_events(s));
	s->events.has_data_addresses = settings->data_addresses;
	if (settings->delay_ns)
		TRY(wait_out_delay(s));
	TRY(open_capture(s));
	if (settings->spans && settings->target.cpus.count)
		notify(&s->objects.notifier,
		       "-C hides the hits on other CPUs, so spans and their labels are wrong for threads that move; pin the target, or leave -C out");
	describe_run(&s->profile, settings, &s->events, &s->heap, s->wait_program.object);
	return NULL;
}
