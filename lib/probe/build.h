/* From the events that a user has typed to an event list and its uprobes. */
#pragma once

#include "lib/probe/builder.h"

/*
 * Builds an event list whose specs may be of any kind, and defines its uprobes. `set` and `list`
 * start zeroed. Release both even after a failure, and only once their events are closed.
 */
struct error *probe_set_build(struct probe_set *set, struct event_list *list,
			      const struct event_request *events,
			      const struct probe_request *request);
