/* The compressed parts of ELF files that libelf leaves to us. */
#pragma once

#include "lib/object/elf.h"

#include <elfutils/libdw.h>

/* The small symbol table that some systems keep in .gnu_debugdata (MiniDebugInfo), or NULL. */
struct elf_file *elf_file_open_embedded(const struct elf_file *file);

/* Opens the file for libdw, which cannot read zstd by itself. NULL if `file` is. */
Dwarf *elf_file_open_dwarf(struct elf_file *file);

/* The uncompressed contents of a section such as .debug_line; NULL or empty if it is absent. */
Elf_Data *elf_file_debug_data(struct elf_file *file, const char *name);
struct bytes elf_file_debug_section(struct elf_file *file, const char *name);
