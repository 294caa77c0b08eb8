#include "lib/base/folder.h"

#include "lib/base/planted.h"
#include "lib/base/text.h"

#include <dirent.h>
#include <fcntl.h>

struct error *folder_open(struct folder *folder, const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	*folder = (struct folder){ .path = xstrndup(path, length) };

	const char *base = path_base(folder->path);
	SCOPED(drop_memory)
	char *name = xasprintf("%.*s.%.200s.XXXXXX", (int)(base - folder->path), path, base);

	SCOPED(drop_memory) char *parent = xstrndup(path, base - folder->path);
	SCOPED(drop_fd) int parent_fd = -1;
	struct error *err = open_unplanted_folder(parent, false, &parent_fd);

	if (err)
		return error_wrap(err, "cannot write '%s'", path);
	if (!mkdtemp(name))
		return error_from_errno(errno, "cannot write '%s'", path);
	folder->temporary = MOVE(name);
	return NULL;
}

/* Not every file system can exchange two names in one step. */
static bool replace_in_steps(const struct folder *folder)
{
	SCOPED(drop_memory) char *old = xasprintf("%s.old", folder->temporary);

	if (rename(folder->path, old))
		return false;
	if (rename(folder->temporary, folder->path)) {
		rename(old, folder->path);
		return false;
	}
	folder_remove(old);
	return true;
}

static bool replace(const struct folder *folder)
{
	if (renameat2(AT_FDCWD, folder->temporary, AT_FDCWD, folder->path, RENAME_EXCHANGE))
		return errno == EINVAL && replace_in_steps(folder);
	folder_remove(folder->temporary);
	return true;
}

struct error *folder_publish(struct folder *folder)
{
	if (rename(folder->temporary, folder->path) &&
	    ((errno != ENOTEMPTY && errno != EEXIST) || !replace(folder)))
		return error_from_errno(errno, "cannot write '%s'", folder->path);
	free(MOVE(folder->temporary));
	return NULL;
}

void folder_release(struct folder *folder)
{
	if (folder->temporary)
		folder_remove(folder->temporary);
	free(MOVE(folder->temporary));
	free(MOVE(folder->path));
}

void folder_remove(const char *path)
{
	SCOPED(drop_fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[4096];

	for (ssize_t size; fd >= 0 && (size = getdents64(fd, entries, sizeof(entries))) > 0;) {
		for (char *at = entries; at < entries + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;

			unlinkat(fd, entry->d_name, 0);
			at += entry->d_reclen;
		}
	}
	rmdir(path);
}
