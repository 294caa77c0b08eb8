/* A cgroup's id is the inode number of its folder in the perf_event controller's hierarchy. */
#include "lib/process/cgroups.h"

#include "lib/base/io.h"

#include <fts.h>
#include <inttypes.h>
#include <mntent.h>

DEFINE_DROP(mounts, FILE, endmntent)
DEFINE_DROP(walk, FTS, fts_close)

void cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path)
{
	cgroups->added++;
	free(map_get_pointer(&cgroups->paths, id));
	map_put_pointer(&cgroups->paths, id, xstrdup(path));
}

/* The perf_event controller is in the cgroup v2 hierarchy unless a v1 mount has it. */
static char *find_hierarchy(void)
{
	SCOPED(drop_mounts) FILE *mounts = setmntent("/proc/self/mounts", "re");
	SCOPED(drop_memory) char *unified = NULL;

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		if (!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event"))
			return xstrdup(mount->mnt_dir);
		if (!strcmp(mount->mnt_type, "cgroup2") && !unified)
			unified = xstrdup(mount->mnt_dir);
	}
	return MOVE(unified);
}

static void add_all(struct cgroups *cgroups)
{
	SCOPED(drop_memory) char *root = find_hierarchy();

	if (!root)
		return;

	SCOPED(drop_walk)
	FTS *walk = fts_open((char *[]){ root, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV | FTS_NOSTAT, NULL);
	struct stat st;

	for (const FTSENT *entry; walk && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D && !stat(entry->fts_path, &st) &&
		    !map_get(&cgroups->paths, st.st_ino) && !map_get(&cgroups->older, st.st_ino))
			cgroups_add(cgroups, st.st_ino,
				    entry->fts_level ? entry->fts_path + strlen(root) : "/");
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id, bool is_live)
{
	if (!map_get(&cgroups->paths, id) && map_get(&cgroups->older, id)) {
		map_put(&cgroups->paths, id, map_get(&cgroups->older, id));
		map_remove(&cgroups->older, id);
	}
	if (is_live && !map_get(&cgroups->paths, id))
		add_all(cgroups);
	if (!map_get(&cgroups->paths, id))
		map_put_pointer(&cgroups->paths, id, xasprintf("#%" PRIu64, id));
	return map_get_pointer(&cgroups->paths, id);
}

static void release_paths(struct map *paths)
{
	map_for(slot, paths)
		free(slot->pointer);
	map_release(paths);
}

void cgroups_sweep(struct cgroups *cgroups)
{
	enum {
		MANY = 256
	};

	if (cgroups->added < MAX((size_t)MANY, cgroups->older.count))
		return;
	release_paths(&cgroups->older);
	*cgroups = (struct cgroups){ .older = cgroups->paths };
}

void cgroups_release(struct cgroups *cgroups)
{
	release_paths(&cgroups->older);
	release_paths(&cgroups->paths);
}
