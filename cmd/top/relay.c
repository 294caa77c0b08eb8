#include "cmd/top/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	READ_SIZE = 64 << 10,
	MAX_BACKLOG = 1 << 20,
	END_WAIT_MS = 200,
	LAST_WRITE_MS = 2000,
};

static _Noreturn void run_relay(void)
{
	static char backlog[MAX_BACKLOG];
	struct pollfd from = { STDIN_FILENO, POLLIN, 0 }, to = { STDOUT_FILENO, POLLOUT, 0 };
	size_t start = 0, end = 0;

	while (from.fd >= 0 || start < end) {
		struct pollfd fds[] = { from, to };

		if (!poll(fds, start < end ? 2 : 1, from.fd < 0 ? LAST_WRITE_MS : -1))
			break;
		if (fds[0].revents) {
			if (end + READ_SIZE > MAX_BACKLOG) {
				start = MAX(start, end - MAX_BACKLOG / 2);
				memmove(backlog, backlog + start, end - start);
				end -= start;
				start = 0;
			}
			ssize_t size = read(from.fd, backlog + end, READ_SIZE);
			end += MAX(size, 0);
			from.fd = size ? from.fd : -1;
		}
		if (fds[1].revents) {
			ssize_t size = write(to.fd, backlog + start, end - start);
			start = size >= 0 ? start + size : errno == EAGAIN ? start : end;
		}
	}
	_exit(0);
}

/* The second fork reparents the relay to init, so that prof does not have to reap it. */
static _Noreturn void start_in_child(int from, int to)
{
	setsid();
	pid_t pid = fork();
	if (pid)
		_exit(pid < 0);
	prctl(PR_SET_NAME, "output-relay");
	signal(SIGPIPE, SIG_IGN);
	dup2(from, STDIN_FILENO);
	dup2(to, STDOUT_FILENO);
	closefrom(STDERR_FILENO);
	run_relay();
}

struct error *relay_start(int *write_fd, int *read_fd)
{
	int in[2] = { -1, -1 }, out[2] = { -1, -1 }, status = 0;
	pid_t pid = pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC | O_NONBLOCK) ? -1 : fork();
	SCOPED(drop_fd)
	int relay_reads = in[0], command_writes = in[1], we_read = out[0], relay_writes = out[1];

	if (!pid)
		start_in_child(relay_reads, relay_writes);
	if (pid > 0)
		waitpid(pid, &status, 0);
	if (pid < 0 || status)
		return error_from_errno(pid < 0 ? errno : EAGAIN,
					"cannot start a process for the command's output");
	*write_fd = MOVE_FD(command_writes);
	*read_fd = MOVE_FD(we_read);
	return NULL;
}

void relay_await_end(int read_fd)
{
	/* POLLHUP is reported without being asked for. */
	poll(&(struct pollfd){ .fd = read_fd }, 1, END_WAIT_MS);
}
