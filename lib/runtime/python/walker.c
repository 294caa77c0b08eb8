/* The Python walker, compiled for the recorder. */
#include "lib/runtime/interpreter/environment.h"

#include "lib/runtime/python/python.h"
#include "lib/runtime/python/walk.h"

#include "lib/runtime/interpreter/walker.h"

const struct walker python_walker = { walk_process, describe_in_process };
