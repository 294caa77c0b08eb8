#include "lib/base/folder.h"

#include "lib/base/io.h"
#include "lib/base/output.h"
#include "lib/base/safe_path.h"
#include "lib/base/text.h"

#include <fcntl.h>

static int open_child(int parent_fd, const char *name)
{
	return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static struct error *cannot_write(const struct folder *folder)
{
	return error_from_errno(errno, "cannot write '%s'", folder->path);
}

/* Fails if the folder has a file that `is_own_file` rejects, or any file if that is NULL. */
static struct error *check_files(const struct folder *folder, int fd, folder_file_test *is_own_file)
{
	SCOPED(drop_memory) char *again = xasprintf("/proc/self/fd/%d", fd);
	SCOPED(drop_dir) DIR *dir = opendir(again);

	if (!dir)
		return cannot_write(folder);
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    !(is_own_file && is_own_file(fd, entry->d_name)))
			return error_new(ERROR_FAILED,
					 "'%s' holds '%s', which is not from an earlier export",
					 folder->path, entry->d_name);
	return NULL;
}

/* Opens the existing folder at the output path, or sets -1. Close `*fd` even after a failure. */
static struct error *open_old(const struct folder *folder, int *fd)
{
	*fd = open_child(folder->parent_fd,
			 strcmp(folder->path, "/") ? path_base(folder->path) : ".");
	if (*fd < 0)
		return errno == ENOENT ? NULL : cannot_write(folder);
	return check_files(folder, *fd, folder->is_own_file);
}

static struct error *make_temporary(struct folder *folder)
{
	SCOPED(drop_memory) char *name = output_temporary_name(folder->path);

	if (mkdirat(folder->parent_fd, name, 0700))
		return cannot_write(folder);
	folder->fd = open_child(folder->parent_fd, name);
	if (folder->fd < 0)
		return cannot_write(folder);
	/* Someone may have swapped in another folder since mkdirat(); never delete its files. */
	TRY(check_files(folder, folder->fd, NULL));
	folder->temporary = MOVE(name);
	return NULL;
}

struct error *folder_open(struct folder *folder, const char *path, folder_file_test *is_own_file)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	*folder = (struct folder){ .fd = -1,
				   .path = xstrndup(path, length),
				   .parent_fd = -1,
				   .is_own_file = is_own_file };

	SCOPED(drop_memory) char *parent = xstrndup(path, path_base(folder->path) - folder->path);
	SCOPED(drop_fd) int old_fd = -1;
	struct error *err = open_safe_folder(parent, false, &folder->parent_fd);

	if (err)
		return error_wrap(err, "cannot write '%s'", path);
	TRY(open_old(folder, &old_fd));
	return make_temporary(folder);
}

static bool rename_in_parent(const struct folder *folder, const char *from, const char *to)
{
	return !renameat(folder->parent_fd, from, folder->parent_fd, to);
}

/* The fallback for file systems without RENAME_EXCHANGE. */
static bool replace_by_renames(const struct folder *folder, const char *name, int old_fd)
{
	SCOPED(drop_memory) char *aside = xasprintf("%s.old", folder->temporary);

	if (!rename_in_parent(folder, name, aside))
		return false;
	if (!rename_in_parent(folder, folder->temporary, name)) {
		rename_in_parent(folder, aside, name);
		return false;
	}
	folder_remove(folder->parent_fd, aside, old_fd);
	return true;
}

static bool replace(const struct folder *folder, const char *name, int old_fd)
{
	if (renameat2(folder->parent_fd, folder->temporary, folder->parent_fd, name,
		      RENAME_EXCHANGE))
		return errno == EINVAL && replace_by_renames(folder, name, old_fd);
	folder_remove(folder->parent_fd, folder->temporary, old_fd);
	return true;
}

struct error *folder_publish(struct folder *folder)
{
	const char *name = path_base(folder->path);
	SCOPED(drop_fd) int old_fd = -1;

	/* Check the existing folder again, since it may have changed while we were writing. */
	TRY(open_old(folder, &old_fd));
	if (old_fd < 0 ? !rename_in_parent(folder, folder->temporary, name)
		       : !replace(folder, name, old_fd))
		return cannot_write(folder);
	free(MOVE(folder->temporary));
	return NULL;
}

void folder_release(struct folder *folder)
{
	if (!folder->path)
		return;
	if (folder->temporary)
		folder_remove(folder->parent_fd, folder->temporary, folder->fd);
	drop_fd(&folder->fd);
	drop_fd(&folder->parent_fd);
	free(folder->temporary);
	free(folder->path);
	*folder = (struct folder){ 0 };
}

void folder_remove(int parent_fd, const char *name, int fd)
{
	SCOPED(drop_fd) int listing = open_child(fd, ".");
	_Alignas(struct dirent64) char entries[4096];

	if (!output_has_name(fd, parent_fd, name))
		return;
	for (ssize_t size; (size = getdents64(listing, entries, sizeof(entries))) > 0;) {
		for (char *at = entries; at < entries + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;

			unlinkat(fd, entry->d_name, 0);
			at += entry->d_reclen;
		}
	}
	unlinkat(parent_fd, name, AT_REMOVEDIR);
}
