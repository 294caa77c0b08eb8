/*
 * Warns when a probed process is being traced with ptrace.
 *
 * A debugger that sets a breakpoint on a probed instruction saves the uprobe's trap as the original
 * byte. When it puts that byte back after the uprobe has gone, the process dies of SIGTRAP.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/event/event.h"
#include "lib/record/record.h"

struct debuggers {
	const struct event_list *events;
	struct notifier notifier;
	struct map probed; /* the set of processes that hold probes, as far as is known */
	uint64_t next_check_ns;
	bool has_warned;
};

void debuggers_release(struct debuggers *debuggers);

/* Checks a probed process now, and again at each debuggers_check(). */
void debuggers_watch(struct debuggers *debuggers, uint32_t pid);

/* Takes every record, to learn which processes hit probes and when they end. */
void debuggers_note(struct debuggers *debuggers, const struct record *record);

void debuggers_check(struct debuggers *debuggers);
