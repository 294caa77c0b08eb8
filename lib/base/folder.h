/*
 * An output that is a folder of files. Like an output file, it appears whole or not at all. Its
 * path is walked once, and all else goes by descriptors, so no link that appears later is followed.
 */
#pragma once

#include "lib/base/error.h"

/* Whether a file in an older folder of the same name may be deleted. */
typedef bool folder_file_test(int folder_fd, const char *name);

struct folder {
	int fd; /* create the files relative to this */
	char *path;
	int parent_fd;
	char *temporary; /* its name in the parent; NULL once published */
	folder_file_test *is_own_file;
};

/* Only its owner may enter it. A zeroed `folder` may be released. */
struct error *folder_open(struct folder *folder, const char *path, folder_file_test *is_own_file);

/* Gives it its name, and deletes a folder that had the name and holds none but our own files. */
struct error *folder_publish(struct folder *folder);

/* Removes it if it was never published. */
void folder_release(struct folder *folder);

/* Removes the folder `fd` with its files, if it still has that name. Safe in a signal handler. */
void folder_remove(int parent_fd, const char *name, int fd);
