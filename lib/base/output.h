/*
 * An output file that replaces an existing one only in output_publish(). Until then it has a
 * temporary name in the same folder, so a failed run destroys nothing, and a symbolic link at the
 * output path is replaced rather than followed. "-", devices and FIFOs are written directly. As
 * root, FIFOs and folder links owned by other users are rejected (see lib/base/safe_path.h).
 */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

struct output {
	int fd;
	char *path;
	int folder_fd;
	char *temporary; /* the temporary name; NULL once published, or when written directly */
};

/* A zeroed `output` may be released. `mode` is narrowed by the umask. */
struct error *output_open(struct output *out, const char *path, mode_t mode);

/* The descriptor that a path such as "-", /dev/stderr or /dev/fd/7 refers to, or -1. */
int output_named_descriptor(const char *path);

/* If so, output_open() waits until it has a reader. */
bool output_is_fifo(const char *path);

/* Takes an OFD write lock until release, so that another prof does not replace the growing file. */
void output_lock(const struct output *out);

/* Checks in advance for the usual reasons why output_publish() could not rename the old file. */
struct error *output_check_keeping_old(const struct output *out);

/* Renames the file into place. With `keep_old`, an existing file becomes PATH.old. */
struct error *output_publish(struct output *out, bool keep_old);

/* Fails, saying what became of the file, if it was moved or removed after it was published. */
struct error *output_check_name(const struct output *out);

/* Closes the file, and removes it if it was never published. */
void output_release(struct output *out);

/* A random hidden file name derived from the base name of `path`. The caller frees it. */
char *output_temporary_name(const char *path);

/* Whether `name` in that folder still refers to the open file `fd`. Async-signal-safe. */
bool output_has_name(int fd, int folder_fd, const char *name);
