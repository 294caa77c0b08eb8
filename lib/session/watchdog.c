#include "lib/session/watchdog.h"

#include "lib/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

enum {
	TICK_MS = 250,
	TICKS_TO_DISARM = 2,
	TICKS_TO_DROP_MESSAGES = 4,
	TICKS_TO_DIE = 12,
};

static int received_signal(const struct watchdog *w)
{
	sigset_t pending;

	sigpending(&pending);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&pending, number) == 1 &&
		    sigismember(&w->options.signals, number) == 1)
			return number;
	return w->signal;
}

/* Descriptors that are open only for reading are never ready for output, and do not count. */
static bool is_stalled(int fd)
{
	return (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY &&
	       !poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0);
}

static bool has_stalled_output(const struct watchdog *w)
{
	return is_stalled(STDOUT_FILENO) || is_stalled(STDERR_FILENO) ||
	       (w->output_fd && is_stalled(w->output_fd));
}

static void disarm(struct watchdog *w)
{
	pthread_mutex_lock(&w->lock);
	w->stopped_ns = clock_now_ns();
	if (w->options.capture)
		capture_disarm(w->options.capture);
	pthread_mutex_unlock(&w->lock);
}

static void close_probes(struct watchdog *w)
{
	w->has_closed_probes = true;
	pthread_mutex_lock(&w->lock);
	if (w->options.capture)
		capture_close_probes(w->options.capture);
	pthread_mutex_unlock(&w->lock);
}

static void do_nothing(int number UNUSED)
{
}

/* Redirects standard error to /dev/null. SIGURG restarts the main thread's blocked write(). */
static void drop_messages(const struct watchdog *w)
{
	SCOPED(drop_fd) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(nowhere, STDERR_FILENO);
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = do_nothing, .sa_flags = SA_RESTART },
		  NULL);
	pthread_kill(w->main_thread, SIGURG);
}

/* The lock is kept, so that the main thread cannot start to clean up as well. */
static void die_of(struct watchdog *w, int number)
{
	pthread_mutex_lock(&w->lock);
	if (w->options.capture) {
		probe_set_undefine(w->options.probes);
		if (w->options.command->started && !w->options.command->ended)
			kill(w->options.command->pid, SIGTERM);
	}
	_exit(128 + number);
}

static void *watchdog_run(void *context)
{
	struct watchdog *w = context;
	unsigned int overdue_ticks = 0, unstarted_ticks = 0, stalled_ticks = 0;

	pthread_setname_np(pthread_self(), "prof-watchdog");
	while (poll(&(struct pollfd){ w->quit_fd, POLLIN, 0 }, 1, TICK_MS) <= 0) {
		int number = received_signal(w);
		bool is_sampling = w->is_sampling;
		bool is_due = number || (w->options.duration_ns &&
					 clock_now_ns() >= w->start_ns + w->options.duration_ns);

		if (is_due && is_sampling && ++overdue_ticks == TICKS_TO_DISARM)
			disarm(w);
		/* A start that is only slow is left alone. */
		if (is_due && !is_sampling && has_stalled_output(w) &&
		    ++unstarted_ticks == TICKS_TO_DISARM)
			close_probes(w);
		if (number && has_stalled_output(w))
			stalled_ticks++;
		else
			stalled_ticks = 0;
		if (stalled_ticks == TICKS_TO_DROP_MESSAGES && is_stalled(STDERR_FILENO))
			drop_messages(w);
		if (stalled_ticks == TICKS_TO_DIE)
			die_of(w, number);
	}
	return NULL;
}

void watchdog_add_output(struct watchdog *w, int fd)
{
	w->output_fd = fd;
}

struct error *watchdog_start(struct watchdog *w, const struct watchdog_options *options)
{
	sigset_t all, before;

	w->options = *options;
	w->start_ns = clock_now_ns();
	w->main_thread = pthread_self();
	w->quit_fd = eventfd(0, EFD_CLOEXEC);
	if (w->quit_fd < 0)
		return error_from_errno(errno, "cannot create an event descriptor");
	pthread_mutex_init(&w->lock, NULL);

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	int errnum = pthread_create(&w->thread, NULL, watchdog_run, w);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	w->is_running = !errnum;
	if (!errnum)
		return NULL;
	close(w->quit_fd);
	return error_from_errno(errnum, "cannot start a thread");
}

void watchdog_note_sampling(struct watchdog *w, uint64_t start_ns)
{
	w->start_ns = start_ns;
	w->is_sampling = true;
}

void watchdog_forget_capture(struct watchdog *w)
{
	if (!w->is_running)
		return;
	pthread_mutex_lock(&w->lock);
	w->options.capture = NULL;
	pthread_mutex_unlock(&w->lock);
}

void watchdog_stop(struct watchdog *w)
{
	if (!w->is_running)
		return;
	eventfd_write(w->quit_fd, 1);
	pthread_join(w->thread, NULL);
	close(w->quit_fd);
	w->is_running = false;
}
