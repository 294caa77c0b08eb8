/* Builds profiles by hand, for tests that need exact periods, times or damage. */
#pragma once

#include "lib/profile/profile.h"

void synthetic_add_event(struct profile *profile, const char *name, const char *unit);

/* `path` lists function names from the root to the leaf, as in "main;parse". */
uint32_t synthetic_stack(struct tables *tables, const char *path);

uint32_t synthetic_thread(struct tables *tables, uint32_t pid, uint32_t tid, const char *comm);
