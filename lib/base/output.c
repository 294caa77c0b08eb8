#include "lib/base/output.h"

#include "lib/base/text.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

static int open_temporary(struct output *out, mode_t mode)
{
	const char *base = path_base(out->path);
	uint32_t unique = getpid();

	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
		unique = getpid();

	SCOPED(drop_memory)
	char *name =
		xasprintf("%.*s.%.200s.%08x", (int)(base - out->path), out->path, base, unique);
	int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd >= 0)
		out->temporary = MOVE(name);
	return fd;
}

static int open_target(struct output *out, mode_t mode)
{
	struct stat st;

	if (!strcmp(out->path, "-"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	/* The system's own links to our descriptors, as in `-o >(gzip)`. */
	if (!strcmp(out->path, "/dev/stdout") || text_starts_with(out->path, "/dev/fd/") ||
	    text_starts_with(out->path, "/proc/self/fd/"))
		return open(out->path, O_WRONLY | O_CLOEXEC);
	if (!lstat(out->path, &st) && !S_ISREG(st.st_mode) && !S_ISLNK(st.st_mode))
		return open(out->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);
	if (!*path_base(out->path)) {
		errno = ENOENT;
		return -1;
	}
	return open_temporary(out, mode);
}

struct error *output_open(struct output *out, const char *path, mode_t mode)
{
	*out = (struct output){ .path = xstrdup(path) };
	out->fd = open_target(out, mode);
	return out->fd < 0 ? error_from_errno(errno, "cannot write '%s'", path) : NULL;
}

struct error *output_publish(struct output *out, bool keep_old)
{
	if (!out->temporary)
		return NULL;

	SCOPED(drop_memory) char *old = xasprintf("%s.old", out->path);

	if (keep_old && rename(out->path, old) && errno != ENOENT)
		return error_from_errno(errno, "cannot keep '%s' as '%s'", out->path, old);
	if (rename(out->temporary, out->path))
		return error_from_errno(errno, "cannot write '%s'", out->path);
	free(MOVE(out->temporary));
	return NULL;
}

void output_release(struct output *out)
{
	if (!out->path)
		return;
	drop_fd(&out->fd);
	if (out->temporary)
		unlink(out->temporary);
	free(out->temporary);
	free(out->path);
	*out = (struct output){ 0 };
}
