/*
 * Finds separate debug files. They are looked for under $PROF_DEBUG_DIRS and /usr/lib/debug by
 * build ID, then by .gnu_debuglink, and then at the same paths under each of `other_roots`. A debug
 * file from another build is ignored with a warning.
 */
#pragma once

#include "lib/object/debuginfod.h"
#include "lib/object/elf.h"

/* Opens the debug file for `file`, which is at `path`, or NULL. The caller frees `*found_at`. */
struct elf_file *debug_file_find_in_roots(const struct elf_file *file, const char *path,
					  const string_vec *other_roots,
					  const struct notifier *notifier, char **found_at);

static inline struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
					       const struct notifier *notifier, char **found_at)
{
	return debug_file_find_in_roots(file, path, NULL, notifier, found_at);
}

/* Downloads the debug file with that build ID from debuginfod. `path` is used in messages. */
struct elf_file *debug_file_fetch(struct debug_server *server, struct bytes build_id,
				  const char *path, char **found_at);

/*
 * Opens the dwz file named in the .gnu_debugaltlink of `file`, which is at `path`, or returns NULL.
 * `server` may be NULL.
 */
struct elf_file *debug_file_find_shared(const struct elf_file *file, const char *path,
					const string_vec *other_roots,
					const struct notifier *notifier,
					struct debug_server *server);
