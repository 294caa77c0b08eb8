/* The programs and libraries of a target, before it is sampled. */
#pragma once

#include "lib/capture/target.h"
#include "lib/probe/marker.h"

/* What running processes have mapped, or else what the command will load. */
void target_list_files(const struct target *target, char *const *command, target_files *out);

/* Whether Go built any of those, leaving aside the libraries of a command. */
bool target_has_go(const struct target *target, char *const *command);
