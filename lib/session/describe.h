/* What a profile says of a live run: its machine, its target and its events. */
#pragma once

#include "cmd/live_options.h"
#include "lib/event/event.h"
#include "lib/profile/profile.h"

/* The run counts as starting now. */
void describe_run(struct profile *profile, const struct live_settings *settings,
		  const struct event_list *events);
