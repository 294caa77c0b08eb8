#include "lib/object/roots.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
	MAX_ROOTS = 128
};

static bool identify(int fd, const char *path, struct foreign_root *out)
{
	struct statx st;

	if (statx(fd, path, AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &st))
		return false;
	*out = (struct foreign_root){ .fd = fd, .mount_id = st.stx_mnt_id, .inode = st.stx_ino };
	return true;
}

static bool is_same(const struct foreign_root *a, const struct foreign_root *b)
{
	return a->mount_id == b->mount_id && a->inode == b->inode;
}

static void let_go(struct roots *r, size_t i)
{
	size_t after = --r->held.count - i;

	close(r->held.items[i].fd);
	free(r->paths.items[i]);
	memmove(r->held.items + i, r->held.items + i + 1, after * sizeof(*r->held.items));
	memmove((void *)(r->paths.items + i), (void *)(r->paths.items + i + 1),
		after * sizeof(*r->paths.items));
	r->paths.count--;
}

void roots_hold(struct roots *r, uint32_t pid)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/%u/root", pid);
	SCOPED(drop_fd) int fd = open(path, O_PATH | O_CLOEXEC);
	struct foreign_root theirs, ours;

	if (fd < 0 || !identify(fd, "", &theirs) || !identify(AT_FDCWD, "/", &ours) ||
	    is_same(&theirs, &ours))
		return;
	vec_for(root, &r->held) {
		if (is_same(root, &theirs)) {
			root->pids[1] = pid;
			root->is_used = true;
			return;
		}
	}
	if (r->held.count == MAX_ROOTS)
		let_go(r, 0);
	theirs.pids[0] = theirs.pids[1] = pid;
	theirs.is_used = true;
	vec_push(&r->held, theirs);
	vec_push(&r->paths, xasprintf("/proc/self/fd/%d", MOVE_FD(fd)));
}

static bool has_root(uint32_t pid, const struct foreign_root *root)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/%u/root", pid);
	struct foreign_root theirs;

	return identify(AT_FDCWD, path, &theirs) && is_same(&theirs, root);
}

void roots_sweep(struct roots *r)
{
	for (size_t i = r->held.count; i--;) {
		struct foreign_root *root = &r->held.items[i];
		bool was_used = root->is_used;

		root->is_used = false;
		if (has_root(root->pids[0], root))
			continue;
		root->pids[0] = root->pids[1];
		if (!was_used && !has_root(root->pids[0], root))
			let_go(r, i);
	}
}

void roots_release(struct roots *r)
{
	vec_for(root, &r->held)
		close(root->fd);
	vec_release(&r->held);
	string_vec_release(&r->paths);
}
