#include "lib/analysis/races/guard.h"

#include "lib/base/text.h"
#include "lib/process/procfs.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	PAUSE_US = 1000,
	PAUSES = 3000, /* the kernel may take that long to close all of prof's events */
};

/* If the main thread has exited, only the others show that the process is stopped. */
static bool is_stopped(uint32_t pid)
{
	SCOPED(buffer_release) struct buffer status = { 0 };
	SCOPED(drop_vec) id_vec tids = { 0 };

	procfs_threads(pid, &tids);
	for (size_t i = 0; i < MIN(tids.count, (size_t)2); i++)
		if (procfs_read(pid, tids.items[i], "status", &status) &&
		    strstr(buffer_text(&status), "\nState:\tT"))
			return true;
	return false;
}

static void run_guard(int fd)
{
	uint32_t pid = 0;

	/* Whatever ends prof's process group, or every process of its name, must spare this one. */
	setsid();
	prctl(PR_SET_NAME, "races-guard");
	dup2(fd, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &pid, sizeof(pid))) > 0)
		continue;
	for (int i = 0; pid && i < PAUSES; i++, usleep(PAUSE_US))
		if (is_stopped(pid))
			kill((pid_t)pid, SIGCONT);
}

struct error *guard_start(int *fd)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_from_errno(errno, "cannot create a socket");

	SCOPED(drop_fd) int theirs = ends[1];
	pid_t child = fork();

	*fd = ends[0];
	if (child < 0)
		return error_from_errno(errno, "cannot start a process");
	if (child) {
		waitpid(child, NULL, 0);
		return NULL;
	}
	if (!fork())
		run_guard(theirs);
	_exit(0);
}

bool guard_watch(int fd, uint32_t pid)
{
	return send(fd, &pid, sizeof(pid), MSG_NOSIGNAL) > 0;
}
