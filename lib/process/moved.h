/*
 * Text that a program has moved to huge pages: it copies its code, maps anonymous or hugetlbfs
 * memory over it, and copies it back. The kernel then reports code without a file, just as it does
 * when a JIT compiler reuses the addresses of an unloaded library, because it never reports an
 * munmap. The bytes in the process's memory tell the two apart.
 */
#pragma once

#include "lib/process/space.h"

/*
 * Whether `old`, a part of a mapping that is now covered by one of `object`, still describes the
 * code there. `pid` is 0 for a process that is not live.
 */
bool moved_text_is_kept(uint32_t pid, const struct mapping *old, const struct object *object);

/*
 * For a process that moved its text before we looked. `all` are the lines of /proc/PID/maps. If the
 * one at `index` holds the text of a file that is mapped next to it, `out` maps that text.
 */
bool moved_text_find(uint32_t pid, const struct record_mmap *all, size_t count, size_t index,
		     struct record_mmap *out);
