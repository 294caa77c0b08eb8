/*
 * Tells BPF programs where a variable of the target is, even a thread-local one.
 *
 * In the executable, a thread-local is at a fixed offset from the thread pointer. In a library,
 * only the dynamic loader knows its offset or module id, and writes them to the GOT slots of the
 * library's TLS relocations. BPF reads those slots at each sample, so it does not matter whether
 * the library has been relocated when its mmap record arrives.
 */
#pragma once

#include "lib/bpf/abi.h"
#include "lib/object/elf.h"

/*
 * Whether the file is an executable, whose TLS block is at a fixed offset from the thread pointer.
 */
bool tls_is_main_module(const struct elf_file *file);

/*
 * Sets `location`, `address` and `offset` in `out` for the variable at `block_offset` in the file's
 * TLS block. `name` is its symbol, or NULL. Returns false if the file has no usable TLS relocation.
 */
bool tls_locate(const struct elf_file *file, const char *name, uint64_t block_offset,
		struct target_variable *out);

/*
 * Chooses a word of the file, from its build ID if possible, by which BPF can tell that dlclose()
 * has unmapped it and something else is at its address.
 */
void variable_set_guard(struct target_variable *variable, const struct elf_file *file);

/* Turns the variable's ELF addresses into run-time addresses. */
void variable_relocate(struct target_variable *variable, uint64_t bias);
