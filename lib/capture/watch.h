/*
 * Watchpoints are opened on a variable's ELF address, since a command has no addresses before its
 * exec. They are moved once it is known where each process has the file.
 */
#pragma once

#include "lib/capture/capture.h"

/* Call it while the target's files are mapped. `is_running` says that its events are on. */
void watchpoints_relocate(const struct capture *capture, struct event_list *events, bool is_running,
			  const struct notifier *notifier);
