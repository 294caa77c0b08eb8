#include "sdt/lock.h"

#include "lib/base/output.h"
#include "lib/base/safe_path.h"
#include "lib/base/units.h"

#include <fcntl.h>
#include <sys/file.h>

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_S)
#define SILENT_WAIT_NS NS_PER_S

enum {
	PAUSE_US = 10000
};

static const char file_name[] = "markers.lock";

/* Gives the lock file to the folder's owner, so that one left by a killed root can be opened. */
static bool give_to_owner(int fd, int folder_fd)
{
	struct stat folder;

	return !fstat(folder_fd, &folder) && !fchown(fd, folder.st_uid, -1);
}

/* Opens or creates the lock file. Returns -1 with errno set; EWOULDBLOCK if it was just removed. */
static int open_file(int folder_fd)
{
	int fd = openat(folder_fd, file_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat st;

	if (fd >= 0 && !geteuid())
		give_to_owner(fd, folder_fd);
	if (fd >= 0 || errno != EEXIST)
		return fd;
	/* Remove a symbolic link, FIFO or device at that name instead of opening it. */
	if (!fstatat(folder_fd, file_name, &st, AT_SYMLINK_NOFOLLOW) && !S_ISREG(st.st_mode))
		unlinkat(folder_fd, file_name, 0);
	fd = openat(folder_fd, file_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		errno = EWOULDBLOCK;
	return fd;
}

/* Tries to take the lock without blocking. A busy lock is no error; check `lock->is_held`. */
static struct error *try_once(struct sdt_lock *lock, int folder_fd)
{
	SCOPED(drop_fd) int fd = open_file(folder_fd);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK
			       ? NULL
			       : error_from_errno(errno, "cannot lock '%s'", file_name);
	/* The last holder removes the file, maybe after we have opened it. */
	lock->is_held = output_has_name(fd, folder_fd, file_name);
	if (lock->is_held)
		lock->fd = MOVE_FD(fd);
	return NULL;
}

struct error *sdt_lock_take(struct sdt_lock *lock)
{
	uint64_t start_ns = clock_now_ns(), timeout_ns = lock->timeout_ns ?: DEFAULT_TIMEOUT_NS;
	SCOPED(drop_fd) int folder_fd = -1;
	struct error *err = open_safe_folder(lock->folder, true, &folder_fd);
	bool has_told = false;

	while (!err && !(err = try_once(lock, folder_fd)) && !lock->is_held) {
		uint64_t waited_ns = clock_now_ns() - start_ns;

		if (waited_ns >= timeout_ns)
			return error_new(
				ERROR_FAILED,
				"another process still holds '%s/%s'; let its scan finish, or set PROF_CACHE_DIR to another folder",
				lock->folder, file_name);
		if (waited_ns >= SILENT_WAIT_NS && !has_told) {
			notify(&lock->notifier,
			       "waiting up to %.0f s for another process to finish with the marker cache in '%s'",
			       (double)timeout_ns / NS_PER_S, lock->folder);
			has_told = true;
		}
		usleep(PAUSE_US);
	}
	if (err)
		return error_advise(
			error_wrap(err, "cannot use the cache folder '%s'", lock->folder),
			"set PROF_CACHE_DIR to a folder that you may write");
	lock->folder_fd = MOVE_FD(folder_fd);
	return NULL;
}

void sdt_lock_release(struct sdt_lock *lock)
{
	if (!lock->is_held)
		return;
	unlinkat(lock->folder_fd, file_name, 0);
	close(lock->fd);
	close(lock->folder_fd);
	lock->is_held = false;
}
