/* The language runtimes that can name their code for a profiler, and how to ask each to. */
#pragma once

#include "lib/process/space.h"

enum jit_engine {
	ENGINE_NONE,
	ENGINE_JVM,
	ENGINE_NODE,
};

/* Which engine a mapped file belongs to, judging by the file's name. */
enum jit_engine jit_engine_of(const char *path);

/* What its users call its functions, such as "Java methods". */
const char *jit_engine_functions(enum jit_engine engine);

/* The advice for a user whose process has written neither a perf map nor a jitdump. */
const char *jit_engine_advice(enum jit_engine engine);

/* Whether the space has a runtime whose JIT compiler gives every function a frame record. */
bool jit_engine_keeps_frame_pointers(const struct address_space *space);

/* Whether a live process is a JVM that was started without -XX:+PreserveFramePointer. */
bool jit_engine_lacks_frame_pointer_flag(enum jit_engine engine, uint32_t pid);
