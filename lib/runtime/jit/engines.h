/* The language runtimes that can name their code for a profiler, and how to ask each to. */
#pragma once

#include "lib/process/space.h"

enum runtime {
	RUNTIME_NONE,
	RUNTIME_JVM,
	RUNTIME_NODE,
	RUNTIME_PYTHON,
	RUNTIME_OLD_PYTHON, /* it has no way to */
};

/* The runtime that a mapped file is, going by its name. */
enum runtime runtime_of(const char *path);

/* What to tell the user whose process has written no names. */
const char *runtime_advice(enum runtime runtime);

/* Whether the space has a runtime whose JIT compiler gives every function a frame record. */
bool runtime_keeps_frame_pointers(const struct address_space *space);

/* The JVM does so only with an option. True if a live process is seen to lack that. */
bool runtime_lacks_frame_pointer_flag(enum runtime runtime, uint32_t pid);
