/*
 * Watchpoints are opened on a variable's ELF address, since a command has no addresses before its
 * exec. They are moved once it is known where each process has the file.
 */
#pragma once

#include "lib/capture/capture.h"

/*
 * Moves a watchpoint to its variable's address in each process, and adds those processes' load
 * biases to the set `biases`. Call it while the target's files are mapped. `is_running` says that
 * its events are enabled.
 */
void capture_relocate_watchpoint(const struct capture *capture, const struct event *event,
				 bool is_running, struct map *biases);

/* Returns the file's load bias in the process, or 0 if the process has not mapped it. */
uint64_t watch_find_bias(const struct watched_file *watch, uint32_t pid);

/* Moves the one watchpoint that was opened with `attr`. Returns false if `bias` is 0. */
bool watch_move(int fd, struct perf_event_attr attr, uint64_t bias, bool is_running);
