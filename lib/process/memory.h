/* Reads a live process's memory with process_vm_readv(), which needs ptrace permission. */
#pragma once

#include "lib/base/alloc.h"

/* Returns false unless all `size` bytes were read. */
bool memory_read(uint32_t pid, uint64_t runtime_addr, void *out, size_t size);
