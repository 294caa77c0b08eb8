#include "lib/base/ldcache.h"

#include "lib/base/io.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

static bool run_ldconfig(struct buffer *output)
{
	/* Use an absolute path: a user's PATH lacks /sbin, and as root we do not trust PATH. */
	char *argv[] = { access("/sbin/ldconfig", X_OK) ? "/usr/bin/ldconfig" : "/sbin/ldconfig",
			 "--print-cache", NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return false;

	SCOPED(drop_fd) int reading = ends[0];

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

	bool started = !posix_spawn(&pid, argv[0], &actions, NULL, argv, (char *[]){ NULL });

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (!started)
		return false;
	io_read_fd(reading, output);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return output->size;
}

bool ldcache_list(string_vec *paths)
{
	SCOPED(buffer_release) struct buffer output = { 0 };
	static const char arrow[] = " => ";

	if (!run_ldconfig(&output))
		return false;
	for (char *rest = buffer_text(&output), *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, arrow);

		if (path)
			vec_push(paths, xstrdup(path + strlen(arrow)));
	}
	return true;
}
