/*
 * Root often writes where others can write too. One of them could put a link in its way, and so
 * have it write to any folder of the system.
 */
#pragma once

#include "lib/base/error.h"

#include <sys/stat.h>

/* Whether we are root, and the file belongs neither to root nor to the user who ran sudo. */
bool file_is_planted(const struct stat *st);

/*
 * Opens a folder with O_PATH, through no link that is planted. With `make`, missing folders are
 * made. An error reads well after "cannot write 'PATH'".
 */
struct error *open_safe_folder(const char *path, bool make, int *fd);
