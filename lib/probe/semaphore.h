/*
 * Semaphores that the kernel miscounts when a file is loaded under a probe.
 *
 * lld lets segments share pages of the file, so a page may be mapped several times. The kernel
 * then raises the semaphore once, in the first writable mapping of its page, which can be RELRO's
 * unused padding: the marker stays off. When the probe goes, it lowers the real semaphore once for
 * every mapping that has a breakpoint. So we raise the real one to that number.
 */
#pragma once

#include "lib/event/event.h"

/* Whether a file of that path may have one. */
bool semaphores_concern(const irregular_sites *sites, const char *path);

/* Puts them right in a process. Returns whether a marker had been off. */
bool semaphores_repair(const irregular_sites *sites, uint32_t pid);
