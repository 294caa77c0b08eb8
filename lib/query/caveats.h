/*
 * Caveats are the warnings printed with a report about anything that could make it misleading. Each
 * names its remedy. These functions append them to `out`.
 */
#pragma once

#include "lib/query/aggregate.h"
#include "lib/symbol/symbolizer.h"

/* About the recording as a whole. */
void caveats_of_profile(string_vec *out, const struct profile *profile);

/* About one event: losses, stacks and labels. `seen` counts its samples before any filter. */
void caveats_of_event(string_vec *out, const struct profile_event *event, const struct slice *slice,
		      uint64_t seen);

/* About code without names, and files that are no longer the ones that ran. */
void caveats_of_names(string_vec *out, const struct profile_event *event,
		      struct symbolizer *symbolizer, const struct slice *slice);

/* "exited with status 3", for a wait status. The caller frees it. */
char *exit_status_text(int status);
