/* One run of live sampling, from forking the command to its end. It delivers samples to a sink. */
#pragma once

#include "lib/analysis/heap/plan.h"
#include "lib/analysis/offcpu/program.h"
#include "lib/capture/capture.h"
#include "lib/capture/launch.h"
#include "lib/probe/hit_loader.h"
#include "lib/resolve/resolver.h"
#include "lib/session/audit.h"
#include "lib/session/settings.h"
#include "lib/session/watchdog.h"

/* Start with a zeroed one. It must not move once it is open. */
struct session {
	struct profile profile;
	struct object_store objects;
	struct notifier notifier; /* where warnings are shown; they are kept in the profile too */

	struct notifier remarks; /* for progress messages, which the profile does not keep */
	struct live_settings *settings;
	struct event_list events;
	struct probe_set probes;
	struct launch launch;
	struct capture *capture;
	struct programs programs;
	struct wait_program wait_program;
	struct heap_plan heap;
	struct bpf_object *api_program;
	struct hit_program hit_program;
	struct thread_labels thread_labels;
	struct resolver *resolver;
	struct audit audit;
	struct watchdog watchdog;
	sigset_t stop_signals;
	int signal_fd;
	int signal;		/* the signal that stopped the session, or 0 */
	bool signal_was_shared; /* it came from the terminal, so the command got it too */
	bool has_limited_rings; /* the locked-memory limit allows none larger */
	bool stopping;
	bool warned_of_children;
	uint64_t command_ended_ns;
	uint64_t delivered_ns; /* the sink has had the samples up to this time */
	uint64_t switch_ns;    /* when SIGUSR2 came, until the caller clears it */
	uint64_t swept_ns, cpus_checked_ns;
};

/*
 * Forks the command, which waits before its exec, and opens the events. `streams` says where the
 * command's input and output go. From here on, SIGINT, SIGTERM and similar signals stop the session
 * rather than kill prof.
 */
struct error *session_open(struct session *session, struct live_settings *settings,
			   struct launch_options streams, struct notifier notifier,
			   struct notifier remarks);

/* For the rest of lib/session: moves watchpoints to their variables. The events may be running. */
void session_relocate_watchpoints(struct session *session, bool is_running);

/* Starts sampling into `sink`, and lets the command run. */
struct error *session_start(struct session *session, struct sample_sink *sink);

/* Waits for records, a signal, `other_fd` (or -1) or the timeout, then does a little work. */
struct error *session_poll(struct session *session, int other_fd, int timeout_ms);

/* Whether the last sample has been delivered, which is a while after sampling stops. */
bool session_is_finished(const struct session *session);

/* Brings the profile's time, losses and statistics up to date. */
void session_update_profile(struct session *session);

/* Resets the tables for a new file. Do not call it while a sample is being processed. */
void session_start_afresh(struct session *session);

/* Removes all that was set up in the kernel, and ends the command if it still runs. */
void session_close(struct session *session);

/* The command's status as a shell would give it; 0 if there is none, or if we ended it. */
int session_exit_code(const struct session *session);

void session_release(struct session *session);
