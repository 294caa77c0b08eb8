/* Java frames, read from a running HotSpot JVM on x86-64. lib/runtime/vm/vm.h gives the method. */
#pragma once

#include "lib/runtime/runtime.h"
#include "lib/runtime/vm/vm.h"

extern const struct runtime_ops jvm_runtime;
extern const struct vm_engine jvm_engine;
