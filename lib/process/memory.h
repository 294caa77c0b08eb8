/* Reading the memory of a live process. That takes the right to trace it. */
#pragma once

#include "lib/base/alloc.h"

/* False unless all of it could be read. */
bool memory_read(uint32_t pid, uint64_t runtime_addr, void *out, size_t size);
