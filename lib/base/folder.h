/*
 * Writes an output folder atomically: it is filled under a temporary name and then renamed. The
 * path is resolved once, and everything after that uses descriptors, so a symbolic link created in
 * the meantime is never followed.
 */
#pragma once

#include "lib/base/error.h"

/* Whether a file in an existing folder at the output path is ours, and so may be deleted. */
typedef bool folder_file_test(int folder_fd, const char *name);

struct folder {
	int fd; /* create the files relative to this */
	char *path;
	int parent_fd;
	char *temporary; /* the temporary name in the parent folder; NULL once published */
	folder_file_test *is_own_file;
};

/* Creates the temporary folder with mode 0700. A zeroed `folder` may be released. */
struct error *folder_open(struct folder *folder, const char *path, folder_file_test *is_own_file);

/* Renames the folder into place. An existing folder is replaced only if all its files are ours. */
struct error *folder_publish(struct folder *folder);

/* Closes the folder, and removes it if it was never published. */
void folder_release(struct folder *folder);

/* Removes the folder `fd` and its files, if `name` still refers to it. Async-signal-safe. */
void folder_remove(int parent_fd, const char *name, int fd);
