/*
 * Semaphores that the kernel miscounts when a file is loaded under a probe.
 *
 * lld lets segments share pages of the file, so a page may be mapped several times. The kernel
 * then raises the semaphore once, in the first writable mapping of its page, which can be RELRO's
 * unused padding: the marker stays off. When the probe goes, it lowers the real semaphore once for
 * every mapping that has a breakpoint. So we raise the real one to that number.
 */
#pragma once

#include "lib/base/vec.h"

/* A marker site with a semaphore, in a file whose segments share pages. */
struct semaphore_site {
	uint64_t inode;
	uint64_t file_offset, semaphore_offset;
	uint8_t first_byte; /* of the site's instruction, while it has no breakpoint */
	char *file_name;    /* without its folder */
};

typedef VEC(struct semaphore_site) semaphore_sites;

/* Whether the file at `path` may have any of these sites, judging by its base name. */
bool semaphores_concern(const semaphore_sites *sites, const char *path);

/* Corrects the semaphores in a process. Returns whether a marker had been disabled. */
bool semaphores_repair(const semaphore_sites *sites, uint32_t pid);
