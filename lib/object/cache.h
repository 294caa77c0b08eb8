/*
 * The build-ID cache keeps the files that ran, so that a recording outlives a rebuild. Each user
 * has a folder builds-UID in the cache folder, with a subfolder for each build. The files are
 * copies and never hard links, which would change when the original is overwritten in place.
 *
 * A subfolder's modification time says when it was last used. There is no lock: a file gets its
 * name only when it is complete, and a reader checks the build ID of whatever it opens.
 */
#pragma once

#include "lib/object/elf.h"
#include "lib/object/identity.h"

/* The files of one build. A .dwo file is named after its unit's ID. */
#define CACHED_UNSTRIPPED "unstripped"
#define CACHED_STRIPPED "stripped"
#define CACHED_DEBUG_FILE "debug"
#define CACHED_DWZ_FILE "dwz"
#define CACHED_DWP_FILE "dwp"

/* One file of a build from our own cache, root's or that of the user behind sudo, or NULL. */
struct elf_file *build_cache_find(const struct object_identity *build, const char *name);

/* This user's cache, open for writing. */
struct build_cache {
	int fd;
	uint64_t limit; /* in bytes */
};

/* Says why this user cannot keep builds, or else sets `*limit`. It creates nothing. */
struct error *build_cache_check(uint64_t *limit);

struct error *build_cache_open(struct build_cache *cache);
void build_cache_close(struct build_cache *cache);

/* One build's subfolder. */
struct cache_entry {
	const struct build_cache *cache;
	char *name;
	int fd;
	uint64_t size; /* of the files that have been offered to it and are in it */
	bool has_grown;
};

/* Creates the subfolder if need be, and marks it as used. Close it even after a failure. */
bool cache_entry_open(struct cache_entry *entry, const struct build_cache *cache,
		      const struct object_identity *build);

/*
 * Copies `file` unless the entry has it already. `other_path`, which may be NULL, is where it may
 * be if the path that it was opened by has gone. False if nothing was copied, as when there is no
 * room or the file has been overwritten since it was opened.
 */
bool cache_entry_add(struct cache_entry *entry, const char *name, const struct elf_file *file,
		     const char *other_path);

/* Evicts the least recently used builds if the cache has grown beyond its limit. */
void cache_entry_close(struct cache_entry *entry);
