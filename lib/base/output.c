#include "lib/base/output.h"

#include "lib/base/io.h"
#include "lib/base/safe_path.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/random.h>
#include <sys/stat.h>

char *output_temporary_name(const char *path)
{
	uint32_t unique = getpid();

	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
		unique = getpid();
	return xasprintf(".%.200s.%08x", path_base(path), unique);
}

bool output_has_name(int fd, int folder_fd, const char *name)
{
	struct stat opened, named;

	return !fstat(fd, &opened) && !fstatat(folder_fd, name, &named, AT_SYMLINK_NOFOLLOW) &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static int open_temporary(struct output *out, mode_t mode)
{
	SCOPED(drop_memory) char *name = output_temporary_name(out->path);
	int fd = openat(out->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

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

bool output_is_fifo(const char *path)
{
	struct stat st;

	return !lstat(path, &st) && S_ISFIFO(st.st_mode);
}

static struct error *open_in_place(struct output *out, int path_fd, const struct stat *st)
{
	SCOPED(drop_memory) char *again = xasprintf("/proc/self/fd/%d", path_fd);

	if (!S_ISDIR(st->st_mode) && file_is_untrusted(st))
		return error_new(
			ERROR_FAILED,
			"it is a FIFO or device owned by user %u, which root does not write to",
			st->st_uid);
	out->fd = open(again, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return NULL;
}

/* Opens `out->fd`. A failed open returns no error, but leaves the descriptor -1 and errno set. */
static struct error *open_target(struct output *out, mode_t mode)
{
	const char *base = path_base(out->path);
	SCOPED(drop_memory) char *folder = xstrndup(out->path, base - out->path);
	struct stat st;

	TRY(open_safe_folder(folder, false, &out->folder_fd));

	SCOPED(drop_fd) int path_fd = openat(out->folder_fd, base, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (path_fd >= 0 && !fstat(path_fd, &st) && !S_ISREG(st.st_mode) && !S_ISLNK(st.st_mode))
		return open_in_place(out, path_fd, &st);
	errno = *folder ? EISDIR : ENOENT;
	out->fd = *base ? open_temporary(out, mode) : -1;
	return NULL;
}

struct error *output_open(struct output *out, const char *path, mode_t mode)
{
	int named = output_named_descriptor(path);

	*out = (struct output){ .path = xstrdup(path), .folder_fd = -1 };
	/* Duplicate the descriptor: reopening would lose its offset and recheck permissions. */
	out->fd = named < 0 ? -1 : fcntl(named, F_DUPFD_CLOEXEC, 3);

	struct error *err = named < 0 ? open_target(out, mode) : NULL;

	if (err)
		return error_wrap(err, "cannot write '%s'", path);
	return out->fd < 0 ? error_from_errno(errno, "cannot write '%s'", path) : NULL;
}

void output_lock(const struct output *out)
{
	if (out->temporary)
		fcntl(out->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

/* Fails if another prof holds a write lock. Read locks, which any reader can take, are ignored. */
static struct error *check_unlocked(const struct output *out, const char *path)
{
	SCOPED(drop_memory)
	char *name = xasprintf("/proc/self/fd/%d/%s", out->folder_fd, path_base(path));
	struct flock lock = { .l_type = F_RDLCK };
	struct stat st;

	if (lstat(name, &st) || !S_ISREG(st.st_mode))
		return NULL;
	SCOPED(drop_fd) int fd = io_open_regular(name, &st);
	if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK)
		return NULL;
	return error_new(ERROR_FAILED, "another prof is still recording to '%s'", path);
}

/* Predicts the errno of a rename() that moves or replaces `name`; 0 if none is expected. */
static int predict_rename_errno(int folder_fd, const char *name)
{
	struct stat file, parent;
	uid_t user = geteuid();

	if (fstatat(folder_fd, name, &file, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : errno;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	if (user && user != file.st_uid && !fstat(folder_fd, &parent) &&
	    (parent.st_mode & S_ISVTX) && user != parent.st_uid)
		return EPERM;
	return 0;
}

struct error *output_check_keeping_old(const struct output *out)
{
	SCOPED(drop_memory) char *old = xasprintf("%s.old", out->path);
	struct stat st;

	if (!out->temporary ||
	    fstatat(out->folder_fd, path_base(out->path), &st, AT_SYMLINK_NOFOLLOW))
		return NULL;

	TRY(check_unlocked(out, out->path) ?: check_unlocked(out, old));
	int errnum = predict_rename_errno(out->folder_fd, path_base(out->path))
			     ?: predict_rename_errno(out->folder_fd, path_base(old));

	return errnum ? error_from_errno(errnum, "cannot keep '%s' as '%s'", out->path, old) : NULL;
}

static bool rename_in_folder(const struct output *out, const char *from, const char *to)
{
	return !renameat(out->folder_fd, path_base(from), out->folder_fd, path_base(to));
}

struct error *output_publish(struct output *out, bool keep_old)
{
	if (!out->temporary)
		return NULL;

	SCOPED(drop_memory) char *old = xasprintf("%s.old", out->path);

	TRY(check_unlocked(out, out->path) ?: keep_old ? check_unlocked(out, old) : NULL);
	if (keep_old && !rename_in_folder(out, out->path, old) && errno != ENOENT)
		return error_from_errno(errno, "cannot keep '%s' as '%s'", out->path, old);
	if (!rename_in_folder(out, out->temporary, out->path))
		return error_from_errno(errno, "cannot write '%s'", out->path);
	free(MOVE(out->temporary));
	return NULL;
}

struct error *output_check_name(const struct output *out)
{
	SCOPED(drop_memory) char *link = xasprintf("/proc/self/fd/%d", out->fd);
	char now[PATH_MAX] = "";
	struct stat st;

	if (out->folder_fd < 0 || output_has_name(out->fd, out->folder_fd, path_base(out->path)) ||
	    fstat(out->fd, &st) || !S_ISREG(st.st_mode))
		return NULL;
	if (st.st_nlink && readlink(link, now, sizeof(now) - 1) > 0)
		return error_new(ERROR_FAILED,
				 "'%s' was moved while it was written, and is now '%s'", out->path,
				 now);
	return error_new(
		ERROR_FAILED,
		"'%s' was removed or replaced while it was written, so its contents are gone",
		out->path);
}

void output_release(struct output *out)
{
	if (!out->path)
		return;
	drop_fd(&out->fd);
	if (out->temporary)
		unlinkat(out->folder_fd, out->temporary, 0);
	drop_fd(&out->folder_fd);
	free(out->temporary);
	free(out->path);
	*out = (struct output){ 0 };
}
