/* Walks the relocations that the dynamic loader applies to a file. */
#pragma once

#include "lib/object/elf.h"

/* Set `file` and leave the rest zero. */
struct relocation_walk {
	const struct elf_file *file;
	Elf_Scn *section;
	Elf_Data *data;
	size_t symbols_section;
	size_t next, count;
};

bool relocation_walk_next(struct relocation_walk *walk, GElf_Rela *out);

/* The name of the symbol in a relocation that the walk just gave, or NULL if it has none. */
const char *relocation_symbol(const struct relocation_walk *walk, const GElf_Rela *relocation);
