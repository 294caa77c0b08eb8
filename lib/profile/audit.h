/* What a recording says about itself: the CPU time that it missed, and what it cost its target. */
#pragma once

#include "lib/base/units.h"
#include "lib/profile/profile.h"

/*
 * The target's extra CPU time, as a percentage of what it would have used alone. It is at most
 * MAX_SLOWDOWN_PERCENT: beyond that the target's own time is the small difference of two estimates.
 */
#define MAX_SLOWDOWN_PERCENT 400.0
double slowdown_percent(uint64_t cost_ns, uint64_t cpu_ns);

/* "about 2.5%" or "over 400%". Empty if the cost is not known. */
struct short_text format_slowdown(const struct overhead *overhead);

/* These return a warning with its remedy, which the caller frees, or NULL if none is due. */
char *overhead_warning(const struct overhead *overhead);
char *coverage_warning(const struct profile_event *event);

/* Appends all such warnings. */
void audit_warnings(string_vec *out, const struct profile *profile);

/* For merging recordings. */
void overhead_add(struct overhead *sum, const struct overhead *more);
void coverage_add(struct coverage *sum, const struct coverage *more);
