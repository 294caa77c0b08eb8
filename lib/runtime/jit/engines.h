/* The language runtimes that can name their code for a profiler, and how to ask each to. */
#pragma once

#include "lib/process/space.h"

enum jit_engine {
	ENGINE_NONE,
	ENGINE_JVM,
	ENGINE_NODE,
	ENGINE_PYTHON,
	ENGINE_OLD_PYTHON, /* it has no way to */
};

/* The runtime that a mapped file is, going by its name. */
enum jit_engine jit_engine_of(const char *path);

/* What to tell the user whose process has written no names. */
const char *jit_engine_advice(enum jit_engine engine);

/* Whether the space has a runtime whose JIT compiler gives every function a frame record. */
bool jit_engine_keeps_frame_pointers(const struct address_space *space);

/* The JVM does so only with an option. True if a live process is seen to lack that. */
bool jit_engine_lacks_frame_pointer_flag(enum jit_engine engine, uint32_t pid);
