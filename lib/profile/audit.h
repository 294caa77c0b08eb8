/*
 * Warnings about a recording's own quality: how much of the target's CPU time has no samples
 * (coverage), and how much profiling slowed the target (overhead).
 */
#pragma once

#include "lib/base/units.h"
#include "lib/profile/profile.h"

/*
 * The CPU time that profiling added, as a percentage of what the target would have used alone.
 * `cpu_ns` includes `cost_ns`. The result is capped at MAX_SLOWDOWN_PERCENT, because beyond that
 * the divisor is the small difference of two estimates.
 */
#define MAX_SLOWDOWN_PERCENT 400.0
double slowdown_percent(uint64_t cost_ns, uint64_t cpu_ns);

/* "about 2.5%" or "over 400%". Empty if the cost is not known. */
struct short_text format_slowdown(const struct overhead *overhead);

/* Each returns a warning with its remedy, which the caller frees, or NULL if all is well. */
char *overhead_warning(const struct overhead *overhead);
char *coverage_warning(const struct profile_event *event);

/* Appends the profile's overhead warning and each event's coverage warning, where there are any. */
void audit_warnings(string_vec *out, const struct profile *profile);

/* These add `more` to `sum`, for merging recordings. */
void overhead_add(struct overhead *sum, const struct overhead *more);
void coverage_add(struct coverage *sum, const struct coverage *more);
