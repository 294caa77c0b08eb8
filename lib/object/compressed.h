/* The compressed parts of ELF files that libelf leaves to us. */
#pragma once

#include "lib/object/elf.h"

/* The small symbol table that some systems keep in .gnu_debugdata (MiniDebugInfo), or NULL. */
struct elf_file *elf_file_open_embedded(const struct elf_file *file);

/* Makes the debug sections that are compressed with zstd readable to libdw. */
void elf_file_expand_sections(struct elf_file *file);
