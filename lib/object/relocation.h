/* Walks the relocations that the dynamic loader applies to a file. */
#pragma once

#include "lib/object/elf.h"

/* Set the first two and leave the rest zero. */
struct relocation_walk {
	const struct elf_file *file;
	bool only_calls; /* just .rela.plt, which in a large library is a hundredth of the whole */
	Elf_Scn *section;
	Elf_Data *data;
	size_t symbols_section;
	size_t next, count;
};

bool relocation_walk_next(struct relocation_walk *walk, GElf_Rela *out);

/* The name of the symbol in a relocation that the walk just gave, or NULL if it has none. */
const char *relocation_symbol(const struct relocation_walk *walk, const GElf_Rela *relocation);
