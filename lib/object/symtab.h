/* The functions that an ELF file's symbol tables name, by address. */
#pragma once

#include "lib/object/elf.h"

struct elf_function {
	uint64_t start;
	uint64_t end;	  /* if `unsized`, only an upper bound */
	const char *name; /* borrowed from the file; may end in @VERSION */
	uint8_t binding;
	bool unsized;
};

/* Zeroed means empty. */
struct symtab {
	VEC(struct elf_function) functions;
	VEC(uint64_t)
	sparse_index; /* every eighth `start`: small enough to stay in the CPU cache */
};

/*
 * Iterates over a file's .symtab and .dynsym. If the file has no section headers, the dynamic
 * symbols are found through DT_SYMTAB.
 */
struct symbol_walk {
	const struct elf_file *file;
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;
	size_t next, count;
	struct cursor symbols; /* `symbols` and `strings` are for a file without section headers */
	struct bytes strings;
};

static inline struct symbol_walk symbol_walk_of(const struct elf_file *file)
{
	return (struct symbol_walk){ .file = file };
}

bool symbol_walk_next(struct symbol_walk *walk, GElf_Sym *symbol, const char **name);

/*
 * Whether a symbol's name may contain `word`. It searches the string tables, which is far cheaper
 * than walking the symbols.
 */
bool elf_file_mentions_symbol(const struct elf_file *file, const char *word);

/* Finds a symbol that the file defines. */
bool elf_file_find_symbol(const struct elf_file *file, const char *wanted, GElf_Sym *out);

/* Add each file that describes the object, then finish once before any look-up. */
void symtab_add(struct symtab *table, const struct elf_file *file);
void symtab_finish(struct symtab *table);

const struct elf_function *symtab_find(const struct symtab *table, uint64_t elf_addr);
void symtab_release(struct symtab *table);
