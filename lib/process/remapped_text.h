/*
 * Recognizes text that a program has remapped onto huge pages. The program copies its code, maps
 * anonymous or hugetlbfs memory over it, and copies the code back. The kernel then reports an
 * executable mapping without the file. It reports the same when a JIT compiler reuses the addresses
 * of an unloaded library, because there is no record for munmap. Comparing the process's memory
 * with the file tells the two cases apart.
 */
#pragma once

#include "lib/process/space.h"

/*
 * Whether the code of `old` is still there, although a new mapping of `object` now covers its
 * range. `pid` is 0 if the process is not live.
 */
bool remapped_text_is_kept(uint32_t pid, const struct mapping *old, const struct object *object);

/*
 * Handles a process that remapped its text before profiling began. `all` holds the lines of
 * /proc/PID/maps. If all[index] contains the code of a file mapped nearby, sets `out` to a mapping
 * of that file's code.
 */
bool remapped_text_find(uint32_t pid, const struct record_mmap *all, size_t count, size_t index,
			struct record_mmap *out);
