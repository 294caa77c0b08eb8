/* Maps the cgroup ids in samples (PERF_SAMPLE_CGROUP) to cgroup paths. */
#pragma once

#include "lib/base/map.h"

/* Zeroed means empty. */
struct cgroups {
	struct map paths; /* by id */
	struct map older; /* not used since the last sweep that aged them */
	size_t added;	  /* since then */
};

void cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path);

/*
 * Returns the path from the root of the hierarchy, or "#ID" if unknown. With `is_live`, an unknown
 * id is looked for in this machine's cgroup file system. Valid until the id is added again.
 */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id, bool is_live);

/* Drops unused paths, if many have been added. Those that still exist can be found again. */
void cgroups_sweep(struct cgroups *cgroups);

void cgroups_release(struct cgroups *cgroups);
