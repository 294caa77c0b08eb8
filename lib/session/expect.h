/* Tells the readers of labels and of runtimes' frames what they will meet, before sampling starts.
 */
#pragma once

#include "lib/label/threads.h"
#include "lib/runtime/runtimes.h"

struct expectation {
	struct object_store *objects;
	struct thread_labels *labels;
	struct runtimes *runtimes;
};

/*
 * Scans the files that a command will load. Returns true if the command must be stopped after
 * loading them, and passed to expect_process().
 */
bool expect_command(const struct expectation *expectation, char *const *command);

void expect_process(const struct expectation *expectation, uint32_t pid);
