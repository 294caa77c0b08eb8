/* Formats a sum of sample periods in its event's unit. */
#pragma once

#include "lib/base/units.h"
#include "lib/profile/profile.h"

/* Times and sizes get their unit, as in "1.20 s"; anything else is a bare count. */
struct short_text format_amount(const struct profile_event *event, uint64_t period);

/* Always with its unit: "3,400 cycles". The caller frees it. */
char *format_period(const struct profile_event *event, uint64_t period);

/* Whether the sum of an event's periods is inferred from samples, rather than counted. */
static inline bool period_is_estimate(const struct profile_event *event)
{
	return event->kind != PROFILE_OFF_CPU && event->kind != PROFILE_SPAN &&
	       (event->sampling.frequency || event->sampling.period > 1);
}
