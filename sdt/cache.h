/*
 * The marker cache: which files have markers, and which need not be read again. It is a guide to
 * files only. A probe's offset always comes from the file itself, at the moment of use.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/cachedir.h"
#include "lib/base/error.h"
#include "sdt/lock.h"
#include "sdt/note.h"

/* Zeroed means empty. */
struct sdt_cache {
	VEC(struct sdt_file) files; /* those without markers too */
	bool is_damaged;	    /* what could be read of it has been kept */
	bool is_newer;		    /* a later prof wrote it, and it must be left alone */
	bool is_changed;
};

void sdt_cache_release(struct sdt_cache *cache);

/* The text of the file, which Documentation/prof-sdt.adoc specifies. Parsing appends. */
void sdt_cache_parse(struct sdt_cache *cache, struct bytes text);
void sdt_cache_format(struct buffer *out, const struct sdt_cache *cache);

/* A cache that is not there is empty. */
void sdt_cache_load(struct sdt_cache *cache, const char *folder);

/* Fails for a cache that a later prof wrote. */
struct error *sdt_cache_check_ours(const struct sdt_cache *cache, const char *folder);

/* The lock must be held. Saving replaces the file atomically. */
struct error *sdt_cache_save(struct sdt_cache *cache, const struct sdt_lock *lock);
struct error *sdt_cache_purge(const struct sdt_lock *lock);
