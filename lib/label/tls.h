/*
 * Where a thread-local is, seen from outside its thread. In the program it is at a fixed distance
 * from the thread pointer. In a library only the loader knows, and it leaves the answer in the GOT
 * slots that the library's own code uses. BPF reads those at each sample, so it does not matter
 * whether the loader has got that far when we hear of the library.
 */
#pragma once

#include "lib/label/bpf/abi.h"
#include "lib/object/elf.h"

/* Whether the file is a process's program, whose thread-locals come first. */
bool tls_is_main_module(const struct elf_file *file);

/*
 * Sets the place, address and offset of `out` for the variable at `block_offset` in the file's
 * block, whose symbol is `name` (or NULL). False if the file has no relocation that would tell.
 */
bool tls_locate(const struct elf_file *file, const char *name, uint64_t block_offset,
		struct label_variable *out);
