#include "lib/base/safe_path.h"

#include "lib/base/vec.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

enum {
	MAX_LINKS = 40
};

struct walk {
	int fd; /* the folder reached so far */
	bool make;
	int links;
};

bool file_is_untrusted(const struct stat *st)
{
	const char *sudo_uid = getenv("SUDO_UID");
	struct stat root;

	/* Also trust the owner of /: in a user namespace, system files do not belong to uid 0. */
	return !geteuid() && st->st_uid && st->st_uid != strtoul(sudo_uid ?: "0", NULL, 10) &&
	       (stat("/", &root) || st->st_uid != root.st_uid);
}

static struct error *failure(void)
{
	return error_from_errno(errno, "%s", "");
}

static struct error *move_to(struct walk *w, const char *name, int flags)
{
	int fd = openat(w->fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (fd < 0)
		return failure();
	drop_fd(&w->fd);
	w->fd = fd;
	return NULL;
}

static struct error *walk_path(struct walk *w, const char *path);

static struct error *follow(struct walk *w, const char *name, int link, const struct stat *st)
{
	char target[PATH_MAX] = "";
	struct statfs system;

	/* Let the kernel follow magic links such as /proc/PID/root; users cannot create them. */
	if (!fstatfs(link, &system) && system.f_type == PROC_SUPER_MAGIC)
		return move_to(w, name, 0);
	if (file_is_untrusted(st))
		return error_new(
			ERROR_FAILED,
			"'%s' is a symbolic link owned by user %u, which root does not follow",
			name, st->st_uid);
	errno = ELOOP;
	if (++w->links > MAX_LINKS || readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return failure();
	return walk_path(w, target);
}

static struct error *walk_component(struct walk *w, const char *name)
{
	int not_made = w->make && mkdirat(w->fd, name, 0755) ? errno : 0;
	SCOPED(drop_fd) int fd = openat(w->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st)) {
		errno = not_made ?: errno;
		return failure();
	}
	return S_ISLNK(st.st_mode) ? follow(w, name, fd, &st) : move_to(w, name, O_NOFOLLOW);
}

static struct error *walk_path(struct walk *w, const char *path)
{
	SCOPED(string_vec_release) string_vec names = { 0 };

	if (*path == '/')
		TRY(move_to(w, "/", 0));
	string_vec_split(&names, path, "/");
	vec_for(name, &names)
		TRY(walk_component(w, *name));
	return NULL;
}

struct error *open_safe_folder(const char *path, bool make, int *fd)
{
	struct walk w = { .fd = AT_FDCWD, .make = make };
	struct error *err = walk_path(&w, path) ?: move_to(&w, ".", 0);

	if (err)
		drop_fd(&w.fd);
	*fd = err ? -1 : w.fd;
	return err;
}
