/* The formats of a recording's tracepoints, which libtraceevent takes on trust. */
#pragma once

#include "lib/profile/profile.h"

/*
 * From the event `first` on, takes from each format what could crash the library: the recipe for
 * printing, so that hits show as plain fields, or if need be all of it.
 */
void tracepoints_make_safe(struct profile *profile, size_t first);
