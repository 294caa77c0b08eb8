/* Fills the marker cache, and keeps it true. */
#pragma once

#include "sdt/cache.h"

struct sdt_scan_counts {
	size_t files;	  /* distinct ones that were looked at */
	size_t unchanged; /* and so not opened */
	size_t not_elf, unreadable, malformed;
	size_t with_markers, sites;
};

struct sdt_scan_request {
	bool system;	    /* all on PATH and in the linker's cache */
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

/* All that this user's cache and the others that are worth reading know, as the files are now. */
void sdt_known_markers(struct sdt_cache *out, const struct notifier *notifier);

/* Drops these files, or all below these folders, from this user's cache. */
struct error *sdt_remove(char *const *paths, const struct notifier *notifier, size_t *removed);
