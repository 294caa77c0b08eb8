/*
 * The marker cache records which files have SDT markers, so that unchanged files need not be read
 * again. It is used only to find files. A probe's offset is always read from the file itself when
 * the probe is created.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/cachedir.h"
#include "lib/base/error.h"
#include "sdt/lock.h"
#include "sdt/note.h"

/* Zeroed means empty. */
struct sdt_cache {
	VEC(struct sdt_file) files; /* includes files without markers */
	bool is_damaged; /* the cache file was corrupt; the entries that parsed were kept */
	bool is_newer;	 /* written by a newer prof, so it must not be overwritten */
	bool is_changed;
};

void sdt_cache_release(struct sdt_cache *cache);

/* Convert from and to the file format in Documentation/prof-sdt.adoc. Parsing appends entries. */
void sdt_cache_parse(struct sdt_cache *cache, struct bytes text);
void sdt_cache_format(struct buffer *out, const struct sdt_cache *cache);

/* Appends the entries of the cache file in `folder`, if there is one. */
void sdt_cache_load(struct sdt_cache *cache, const char *folder);

/* Fails if a newer prof wrote the cache. */
struct error *sdt_cache_check_ours(const struct sdt_cache *cache, const char *folder);

/* The lock must be held. Saving replaces the file atomically. */
struct error *sdt_cache_save(struct sdt_cache *cache, const struct sdt_lock *lock);
struct error *sdt_cache_purge(const struct sdt_lock *lock);
