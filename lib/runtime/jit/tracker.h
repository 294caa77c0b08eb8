/*
 * The runtime for any JIT compiler that names its code in a perf map or a jitdump.
 *
 * It tracks each process that generates code. A frame is named at once if its name is sure to be in
 * the file by the time of the sample. Otherwise the frame is stored without a name, and the name is
 * written to the recording later, as a late name: see lib/profile/late_names.h.
 */
#pragma once

#include "lib/runtime/runtime.h"

extern const struct runtime_ops jit_runtime;
