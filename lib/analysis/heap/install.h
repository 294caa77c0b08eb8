/* Puts the preloaded library where the target can load it. */
#pragma once

#include "lib/base/error.h"

#define HEAP_LIBRARY_PREFIX "libprofheap"

/* Sets `*path`, which the caller frees. */
struct error *heap_library_install(char **path);
