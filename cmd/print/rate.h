/* Hit counts and rates, shared by the text output and the browser. */
#pragma once

#include "lib/base/units.h"
#include "lib/profile/profile.h"

/* Whether every occurrence of the event is a sample of weight 1, as for a marker. */
bool event_counts_hits(const struct profile_event *event);

/* Events per second: "0.25", "1,200". */
struct short_text format_rate(uint64_t count, uint64_t duration_ns);
