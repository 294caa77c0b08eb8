/*
 * The e_machine and class of an ELF file. A process loads only files with the ABI of its
 * executable, so on a multilib system one library name can refer to several files.
 */
#pragma once

#include "lib/object/elf.h"

struct elf_abi {
	uint16_t machine;  /* EM_NONE if the file is not ELF */
	uint8_t elf_class; /* x32 differs from x86-64 only in its class */
};

/* The ABI that prof itself was built for. */
struct elf_abi elf_abi_host(void);

/* Reads only the start of the file's header. */
struct elf_abi elf_abi_of_path(const char *path);

static inline struct elf_abi elf_abi_of(const struct elf_file *file)
{
	return (struct elf_abi){ file->header.e_machine, file->header.e_ident[EI_CLASS] };
}

static inline bool elf_abi_equal(struct elf_abi a, struct elf_abi b)
{
	return a.machine == b.machine && a.elf_class == b.elf_class;
}

/* Describes an ABI other than the host's: "32-bit code" or "code for another processor". */
const char *elf_abi_describe_foreign(struct elf_abi abi);
