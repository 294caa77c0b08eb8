/* The runtime for Go. It only unwinds: names and lines come from lib/object/gotable.h. */
#pragma once

#include "lib/runtime/runtime.h"

extern const struct runtime_ops go_runtime;
