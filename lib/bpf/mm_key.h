/* The keys under which BPF programs find their settings for a process. */
#pragma once

#include "lib/bpf/abi.h"
#include "lib/object/elf.h"

/* The key of a live process and of its forked children. False if the process is gone. */
bool mm_key_of_process(uint32_t pid, struct mm_key *out);

/* The key of every process whose executable is `file`. */
static inline struct mm_key mm_key_of_program(const struct elf_file *file)
{
	return (struct mm_key){ .program_inode = file->stat.st_ino,
				.program_size = file->stat.st_size };
}
