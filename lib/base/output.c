#include "lib/base/output.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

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

int output_named_descriptor(const char *path)
{
	static const char *const streams[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr" };
	uint64_t fd;

	if (!strcmp(path, "-"))
		return STDOUT_FILENO;
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		if (!strcmp(path, streams[i]))
			return (int)i;
	if ((text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) &&
	    parse_uint(path_base(path), &fd) && fd <= INT32_MAX)
		return (int)fd;
	return -1;
}

static int open_target(struct output *out, mode_t mode)
{
	int named = output_named_descriptor(out->path);
	struct stat st;

	/* Opening it afresh would forget its position, as after >>, and check our rights again. */
	if (named >= 0)
		return fcntl(named, F_DUPFD_CLOEXEC, 3);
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

/* What rename() would say to moving or replacing `path`, as far as can be told without trying. */
static int obstacle_to_renaming(const char *path)
{
	SCOPED(drop_memory) char *folder = xasprintf("%.*s.", (int)(path_base(path) - path), path);
	struct stat file, parent;
	uid_t user = geteuid();

	if (lstat(path, &file))
		return errno == ENOENT ? 0 : errno;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	if (user && user != file.st_uid && !stat(folder, &parent) && (parent.st_mode & S_ISVTX) &&
	    user != parent.st_uid)
		return EPERM;
	return 0;
}

struct error *output_check_keeping_old(const struct output *out)
{
	SCOPED(drop_memory) char *old = xasprintf("%s.old", out->path);
	struct stat st;

	if (!out->temporary || lstat(out->path, &st))
		return NULL;

	int errnum = obstacle_to_renaming(out->path) ?: obstacle_to_renaming(old);

	return errnum ? error_from_errno(errnum, "cannot keep '%s' as '%s'", out->path, old) : NULL;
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
