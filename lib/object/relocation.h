/* Walks the relocations that the dynamic loader applies to a file. */
#pragma once

#include "lib/object/elf.h"

struct relocation_walk {
	const struct elf_file *file;
	bool only_calls; /* only .rela.plt, about 1% of a large library's relocations */
	Elf_Scn *section;
	Elf_Data *data;
	size_t symbols_section;
	size_t next, count;
};

static inline struct relocation_walk relocation_walk_of(const struct elf_file *file)
{
	return (struct relocation_walk){ .file = file };
}

static inline struct relocation_walk relocation_walk_of_plt(const struct elf_file *file)
{
	return (struct relocation_walk){ .file = file, .only_calls = true };
}

bool relocation_walk_next(struct relocation_walk *walk, GElf_Rela *out);

/* The symbol name of the relocation that the walk last returned, or NULL if it has no symbol. */
const char *relocation_symbol(const struct relocation_walk *walk, const GElf_Rela *relocation);
