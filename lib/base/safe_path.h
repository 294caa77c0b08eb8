/*
 * Protects against symbolic link attacks. Root often writes to folders that other users can write
 * too, where one of them could create a link that redirects the write anywhere on the system. So
 * paths are resolved one component at a time with O_NOFOLLOW, and each link's owner is checked.
 */
#pragma once

#include "lib/base/error.h"

#include <sys/stat.h>

/* Whether we are root, and the file is owned by neither root nor the user who ran sudo. */
bool file_is_untrusted(const struct stat *st);

/*
 * Opens a folder with O_PATH, following no link for which file_is_untrusted() holds. With `make`,
 * creates missing folders. Errors are worded to follow "cannot write 'PATH'".
 */
struct error *open_safe_folder(const char *path, bool make, int *fd);
