/* Explains why the kernel refused to open an event, with the remedy. */
#pragma once

#include "lib/event/event.h"

enum {
	BAD_FILTER = -1 /* in place of an errno value, if PERF_EVENT_IOC_SET_FILTER failed */
};

/* `event` may be NULL, `task` is 0 for a whole CPU, and `flags` are those of perf_event_open. */
struct error *explain_refusal(const struct event *event, uint32_t task, unsigned long flags,
			      int errnum) MUST_USE;
