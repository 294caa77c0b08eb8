/*
 * A thread that ends the run on time when the main thread cannot.
 *
 * The main thread blocks in write() for as long as the reader of a pipe or a terminal takes no
 * output, and handles neither signals nor --duration meanwhile. The watchdog then takes the probes
 * out of the target. After --duration, prof goes on waiting for its reader, so that nothing is
 * lost. After a signal it waits three seconds, and then exits. Messages are not worth a recording,
 * so a stalled standard error is given up after one second.
 */
#pragma once

#include "lib/capture/capture.h"
#include "lib/capture/launch.h"

#include <pthread.h>
#include <signal.h>

struct watchdog_options {
	struct capture *capture;
	struct probe_set *probes;
	const struct launch *command;
	uint64_t duration_ns; /* or 0 */
	sigset_t signals;     /* signals that end the run; they must be blocked */
};

/* A zeroed one is not running, and may be stopped. */
struct watchdog {
	struct watchdog_options options;
	pthread_t thread, main_thread;
	pthread_mutex_t lock; /* held while the capture is in use */
	bool is_running;
	int quit_fd;
	_Atomic int output_fd;
	_Atomic uint64_t start_ns; /* from which the duration counts */
	_Atomic bool is_sampling;
	_Atomic bool has_closed_probes; /* before sampling began */
	_Atomic int signal;		/* a signal that the main thread has already read */
	_Atomic uint64_t stopped_ns;	/* when the watchdog stopped the capture, or 0 */
};

/* Names one more descriptor, besides standard output and error, that the main thread writes to. */
void watchdog_add_output(struct watchdog *watchdog, int fd);

/* Call it as soon as the capture is open, since that puts the probes into the target. */
struct error *watchdog_start(struct watchdog *watchdog, const struct watchdog_options *options);

/* Says that the capture has been started. The duration now counts from `start_ns`. */
void watchdog_note_sampling(struct watchdog *watchdog, uint64_t start_ns);

/* Must be called before the capture is freed. The watchdog still acts on signals afterwards. */
void watchdog_forget_capture(struct watchdog *watchdog);

void watchdog_stop(struct watchdog *watchdog);
