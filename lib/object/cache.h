/*
 * The build-ID cache keeps copies of the profiled binaries, so that a recording can still be
 * symbolized after a rebuild. Each user has a folder builds-UID in the cache folder, with a
 * subfolder for each build. The files are copies and never hard links, which would change when the
 * original is overwritten in place.
 *
 * A subfolder's mtime says when the build was last used, for LRU eviction. There is no lock: a file
 * is renamed into place only when complete, and a reader checks the build ID of whatever it opens.
 */
#pragma once

#include "lib/object/elf.h"
#include "lib/object/identity.h"

/* File names in a build's subfolder. A .dwo file is named after its DWO ID. */
#define CACHED_UNSTRIPPED "unstripped"
#define CACHED_STRIPPED "stripped"
#define CACHED_DEBUG_FILE "debug"
#define CACHED_DWZ_FILE "dwz"
#define CACHED_DWP_FILE "dwp"

/*
 * Opens the cached file `name` of a build, or returns NULL. Searches the current user's cache, and
 * also root's or, under sudo, the invoking user's.
 */
struct elf_file *build_cache_find(const struct object_identity *build, const char *name);

/* The current user's cache, open for writing. */
struct build_cache {
	int fd;
	uint64_t limit; /* in bytes */
};

/* Fails if the current user cannot write the cache; otherwise sets `*limit`. Creates nothing. */
struct error *build_cache_check(uint64_t *limit);

struct error *build_cache_open(struct build_cache *cache);
void build_cache_close(struct build_cache *cache);

/* One build's subfolder. */
struct cache_entry {
	const struct build_cache *cache;
	char *name;
	int fd;
	uint64_t size; /* total of the files passed to cache_entry_add() that are now cached */
	bool has_grown;
};

/* Creates the subfolder if needed and updates its mtime. Close `entry` even after a failure. */
bool cache_entry_open(struct cache_entry *entry, const struct build_cache *cache,
		      const struct object_identity *build);

/*
 * Copies `file` into the entry as `name`. `other_path`, which may be NULL, is tried if `file->path`
 * no longer leads to the same inode. Returns false if nothing was copied: the entry has the file
 * already, there is no room, or the file has been overwritten since it was opened.
 */
bool cache_entry_add(struct cache_entry *entry, const char *name, const struct elf_file *file,
		     const char *other_path);

/* Evicts the least recently used builds if the cache has grown beyond its limit. */
void cache_entry_close(struct cache_entry *entry);
