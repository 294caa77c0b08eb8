/* Validates the tracepoint formats in a recording, because libtraceevent trusts its input. */
#pragma once

#include "lib/profile/profile.h"

/*
 * For the events from index `first` on, removes whatever could crash libtraceevent from each
 * format: its "print fmt", so that hits are shown as plain fields, or if necessary the whole
 * format.
 */
void tracepoints_make_safe(struct profile *profile, size_t first);
