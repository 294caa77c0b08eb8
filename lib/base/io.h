/* File helpers that handle short reads and writes, EINTR and untrusted paths. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"

#include <dirent.h>
#include <sys/stat.h>

DEFINE_DROP(dir, DIR, closedir)

/* Returns fewer than `size` bytes only at the end of the file, or -1 with errno set. */
ssize_t io_read(int fd, void *data, size_t size);

/* False, with errno set, unless all was written. */
bool io_write(int fd, struct bytes bytes);

static inline bool io_is_full(int errnum)
{
	return errnum == ENOSPC || errnum == EDQUOT;
}

/* These append the whole file to `out`. False with errno set on failure, or at 256 MiB. */
bool io_read_fd(int fd, struct buffer *out);
bool io_read_file(const char *path, struct buffer *out);

/* The number that a file under /proc or /sys holds, or `fallback`. */
long io_read_number(const char *path, long fallback);

/*
 * Opens an untrusted path for reading. Anything but a regular file fails with EINVAL without being
 * opened, since opening a device can have side effects and opening a FIFO blocks.
 */
int io_open_regular(const char *path, struct stat *st);

static inline uint64_t stat_mtime_ns(const struct stat *st)
{
	return (uint64_t)st->st_mtim.tv_sec * 1000000000 + st->st_mtim.tv_nsec;
}

/* Whether that many more descriptors could be opened now. */
bool io_has_spare_descriptors(size_t count);

/* The file that a shell would run for `command`, or NULL. The caller frees it. */
char *io_find_program(const char *command);
