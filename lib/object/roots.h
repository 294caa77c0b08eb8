/*
 * The root folders of containers and chroots. Each is held open, so that the files of a process
 * that has already exited can still be found.
 */
#pragma once

#include "lib/base/vec.h"

struct foreign_root {
	int fd;
	uint64_t mount_id, inode;
	uint32_t pids[2]; /* an early process that had this root, and the latest */
	bool is_used;	  /* since the last sweep */
};

/* Zeroed means empty. */
struct roots {
	VEC(struct foreign_root) held; /* oldest first */
	string_vec paths;	       /* their /proc/self/fd paths */
};

/* Holds the process's root, unless it is ours. At the limit, the oldest root is let go. */
void roots_hold(struct roots *roots, uint32_t pid);

/* Lets go of the unused roots whose processes have gone, as they keep file systems mounted. */
void roots_sweep(struct roots *roots);

void roots_release(struct roots *roots);
