/* Scans files for SDT markers, and keeps the marker cache up to date. */
#pragma once

#include "sdt/cache.h"

struct sdt_scan_counts {
	size_t files;	  /* distinct files examined */
	size_t unchanged; /* files not opened because their stamp matched the cache */
	size_t not_elf, unreadable, malformed;
	size_t with_markers, sites;
};

struct sdt_scan_request {
	bool system;	    /* scan every file on PATH and in ld.so.cache */
	char *const *paths; /* files and folders; ends with NULL, or is NULL */
	struct notifier notifier;
	void (*progress)(size_t done, size_t total);
};

/*
 * Scans into this user's cache and saves it. Entries whose files have changed are read again, and
 * those of files that are gone are dropped. A damaged cache is rebuilt. `out` gets the result even
 * if it could not be saved.
 */
struct error *sdt_scan(const struct sdt_scan_request *request, struct sdt_cache *out,
		       struct sdt_scan_counts *counts);

/*
 * Gets the files with markers from this user's cache and cache_other_folders(), rereading changed
 * ones.
 */
void sdt_known_markers(struct sdt_cache *out, const struct notifier *notifier);

/* Drops these files, or all below these folders, from this user's cache. */
struct error *sdt_remove(char *const *paths, const struct notifier *notifier, size_t *removed);
