/*
 * The runtime for any JIT compiler that names its code in a perf map or a jitdump.
 *
 * It follows each process that makes code as it runs. A frame gets its name at once where the name
 * is sure to be in the file by then. Otherwise the frame is stored without, and the name follows
 * as a late name: see lib/profile/late_names.h.
 */
#pragma once

#include "lib/runtime/runtime.h"

extern const struct runtime_ops jit_runtime;
