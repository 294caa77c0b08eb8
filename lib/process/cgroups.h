/* The paths of control groups, which samples know only by number. */
#pragma once

#include "lib/base/map.h"

/* Zeroed means empty. */
struct cgroups {
	struct map paths; /* by id */
};

void cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path);

/*
 * The path from the root of the hierarchy, or "#ID" if the group cannot be found. With `is_live`,
 * one that was never added is looked for on this machine. Valid until the id is added again.
 */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id, bool is_live);

void cgroups_release(struct cgroups *cgroups);
