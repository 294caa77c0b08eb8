/*
 * Separate debug files. They are looked for under $PROF_DEBUG_DIRS and /usr/lib/debug by build ID,
 * then by debug link, and then in the same places under each of `other_roots`. One from another
 * build is refused, and the user is told.
 */
#pragma once

#include "lib/object/elf.h"
#include "lib/object/server.h"

/* The debug file of `file`, which is at `path`, or NULL. `*found_at` is the caller's to free. */
struct elf_file *debug_file_find_in_roots(const struct elf_file *file, const char *path,
					  const string_vec *other_roots,
					  const struct notifier *notifier, char **found_at);

static inline struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
					       const struct notifier *notifier, char **found_at)
{
	return debug_file_find_in_roots(file, path, NULL, notifier, found_at);
}

/* The same from a server, for the file at `path` with that build ID. */
struct elf_file *debug_file_fetch(struct debug_server *server, struct bytes build_id,
				  const char *path, char **found_at);

/*
 * The file of shared debug info (from dwz) that `file`, which is at `path`, refers to, or NULL.
 * `server` may be NULL.
 */
struct elf_file *debug_file_find_shared(const struct elf_file *file, const char *path,
					const string_vec *other_roots,
					const struct notifier *notifier,
					struct debug_server *server);
