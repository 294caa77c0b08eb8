/* Decompresses what libelf and libdw do not: zstd sections, and xz in .gnu_debugdata. */
#pragma once

#include "lib/object/elf.h"

#include <elfutils/libdw.h>

/* Opens the ELF file embedded in .gnu_debugdata (MiniDebugInfo), which has a .symtab; or NULL. */
struct elf_file *elf_file_open_embedded(const struct elf_file *file);

/* Expands zstd sections, which libdw cannot read, and opens the DWARF. NULL if `file` is NULL. */
Dwarf *elf_file_open_dwarf(struct elf_file *file);

/* The uncompressed contents of a section such as .debug_line; NULL or empty if it is absent. */
Elf_Data *elf_file_debug_data(struct elf_file *file, const char *name);
struct bytes elf_file_debug_section(struct elf_file *file, const char *name);
