/*
 * An output file that replaces an older one only when told to. Until then it has a temporary
 * name beside its own, so a run that fails loses nothing, and a link planted under the name is
 * replaced rather than followed. "-", devices and FIFOs are written in place. Root uses no FIFO,
 * and no link to a folder, that is planted (see lib/base/safe_path.h).
 */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

struct output {
	int fd;
	char *path;
	int folder_fd;
	char *temporary; /* its name in the folder; NULL once published, or when written in place */
};

/* A zeroed `output` may be released. `mode` is narrowed by the umask. */
struct error *output_open(struct output *out, const char *path, mode_t mode);

/* The descriptor of ours that a path such as "-", /dev/stderr or /dev/fd/7 stands for, or -1. */
int output_named_descriptor(const char *path);

/* Locks the file until it is released, so that no other output replaces it while it is growing. */
void output_lock(const struct output *out);

/* Foresees the usual reasons for which output_publish() could not keep the old file. */
struct error *output_check_keeping_old(const struct output *out);

/* Gives the file its name. With `keep_old`, what had the name becomes PATH.old. */
struct error *output_publish(struct output *out, bool keep_old);

/* Fails, saying what became of the file, if it was moved or removed after it was published. */
struct error *output_check_name(const struct output *out);

/* Closes the file, and removes it if it was never published. */
void output_release(struct output *out);

/* A hidden name, new each time, for use in the folder of `path`. The caller frees it. */
char *output_temporary_name(const char *path);

/* Whether that name in that folder is still the open file's own. Safe in a signal handler. */
bool output_has_name(int fd, int folder_fd, const char *name);
