/* JavaScript frames, read from a running Node on x86-64. lib/runtime/vm/vm.h gives the method. */
#pragma once

#include "lib/runtime/runtime.h"
#include "lib/runtime/vm/vm.h"

extern const struct runtime_ops v8_runtime;
extern const struct vm_engine v8_engine;
