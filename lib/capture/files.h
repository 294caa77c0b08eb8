/* The programs and libraries of a target, before it is sampled. */
#pragma once

#include "lib/capture/target.h"
#include "lib/probe/marker.h"

/* Lists the files that a running target has mapped, or else those that the command will load. */
void target_list_files(const struct target *target, char *const *command, target_files *out);

/* Whether any of the target's files was built by Go. A command's libraries are not checked. */
bool target_has_go(const struct target *target, char *const *command);
