#include "lib/capture/launch.h"

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/loader.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sys/xattr.h>

static _Noreturn void run_child(const struct launch_options *options, int socket)
{
	const int fds[] = { options->input_fd, options->output_fd, options->error_fd };
	char go;

	/* The socket closes without a byte if the recorder fails or dies first. */
	if (io_read(socket, &go, 1) != 1)
		_exit(1);
	for (int i = 0; i < 3; i++)
		if (fds[i])
			dup2(fds[i], i);
	if (options->signal_mask)
		sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
	for (size_t i = 0; options->environment && i < options->environment->count; i++)
		putenv(options->environment->items[i]);
	execvp(options->argv[0], options->argv);

	int errnum = errno;

	io_write(socket, (struct bytes){ &errnum, sizeof(errnum) });
	_exit(127);
}

static struct error *cannot_run(const char *name, int errnum)
{
	return error_advise(error_from_errno(errnum, "cannot run '%s'", name),
			    errnum == ENOENT ? "check its name and your PATH"
					     : "check that it is a program that you may run");
}

struct error *launch_prepare(struct launch *launch, const struct launch_options *options)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return error_from_errno(errno, "cannot start '%s'", options->argv[0]);

	SCOPED(drop_fd) int ours = pair[0], theirs = pair[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_from_errno(errno, "cannot start '%s'", options->argv[0]);
	if (!pid) {
		close(ours);
		run_child(options, theirs);
	}
	/* If we inherited SIGCHLD as ignored, the kernel would discard the child's exit status. */
	signal(SIGCHLD, SIG_DFL);
	*launch = (struct launch){ .pid = pid, .socket = MOVE_FD(ours), .name = options->argv[0] };
	return NULL;
}

/*
 * Whether the program is setuid, setgid or has file capabilities. Under ptrace it would not get
 * that privilege, unless the tracer is root.
 */
static bool gains_privilege(const char *name)
{
	SCOPED(drop_memory) char *path = io_find_program(name);
	struct stat st;

	return geteuid() && path && !stat(path, &st) &&
	       ((st.st_mode & (S_ISUID | S_ISGID)) ||
		getxattr(path, "security.capability", NULL, 0) > 0);
}

struct error *launch_start(struct launch *launch, bool hold)
{
	int errnum;

	hold = hold && !gains_privilege(launch->name) && loader_watch(launch->pid);
	if (send(launch->socket, "", 1, MSG_NOSIGNAL) != 1)
		return error_from_errno(errno, "cannot start '%s'", launch->name);
	if (hold) {
		launch->held = loader_await(launch->pid, &launch->status);
		launch->ended = !launch->held;
	}
	/* If the exec was slow, the child may have been stopped before it, and must go on. */
	if (launch->held && !poll(&(struct pollfd){ launch->socket, POLLIN, 0 }, 1, 0))
		launch_resume(launch);
	if (io_read(launch->socket, &errnum, sizeof(errnum)) == sizeof(errnum))
		return cannot_run(launch->name, errnum);
	launch->started = true;
	return NULL;
}

void launch_resume(struct launch *launch)
{
	if (launch->held)
		loader_release(launch->pid);
	launch->held = false;
}

bool launch_wait(struct launch *launch, uint64_t timeout_ns)
{
	uint64_t deadline_ns = clock_now_ns() + timeout_ns;

	for (useconds_t pause = 100; !launch->ended; pause = MIN(2 * pause, 10000)) {
		struct rusage usage = { 0 };

		launch->ended = wait4(launch->pid, &launch->status, WNOHANG, &usage) == launch->pid;
		launch->user_ns = usage.ru_utime.tv_sec * NS_PER_S + usage.ru_utime.tv_usec * 1000;
		launch->cpu_ns = launch->user_ns + usage.ru_stime.tv_sec * NS_PER_S +
				 usage.ru_stime.tv_usec * 1000;
		if (launch->ended || clock_now_ns() >= deadline_ns)
			break;
		usleep(pause);
	}
	return launch->ended;
}

void launch_terminate(struct launch *launch, const struct notifier *notifier)
{
	if (!launch->started || launch_wait(launch, 0))
		return;
	kill(launch->pid, SIGTERM);
	if (!launch_wait(launch, 2 * NS_PER_S))
		notify(notifier,
		       "the command, process %d, has been sent SIGTERM but is still running",
		       launch->pid);
}

int launch_exit_code(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void launch_release(struct launch *launch)
{
	if (!launch->pid)
		return;
	close(launch->socket);
	if (!launch->started && !launch->ended)
		TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	*launch = (struct launch){ 0 };
}
