/* What a profile says of a live run: its machine, its target and its events. */
#pragma once

#include "lib/analysis/heap/plan.h"
#include "lib/event/event.h"
#include "lib/profile/profile.h"
#include "lib/session/settings.h"

/* Fills in the profile's host, target and events, and sets its start time to now. */
void describe_run(struct profile *profile, const struct live_settings *settings,
		  const struct event_list *events, const struct heap_plan *heap, bool has_wakers);
