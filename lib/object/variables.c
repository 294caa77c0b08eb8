#include "lib/object/variables.h"

#include "lib/object/symtab.h"

static void add_file(struct variable_table *table, const struct elf_file *file)
{
	struct symbol_walk walk = symbol_walk_of(file);
	GElf_Sym symbol;

	for (const char *name; symbol_walk_next(&walk, &symbol, &name);)
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_size && *name)
			vec_push(&table->items,
				 (struct elf_variable){ symbol.st_value, symbol.st_size, name });
}

/* A look-up takes the last of the aliases at an address, so the plainest name sorts last. */
static int compare_variables(const void *left, const void *right)
{
	const struct elf_variable *a = left, *b = right;

	return COMPARE(a->start, b->start)	     ?: COMPARE(a->size, b->size)
	       ?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_")) ?: strcmp(b->name, a->name);
}

void variable_table_load(struct variable_table *table, const struct elf_file *file,
			 const struct elf_file *debug_file)
{
	table->is_loaded = true;
	add_file(table, file);
	if (debug_file)
		add_file(table, debug_file);
	vec_sort(&table->items, compare_variables);
}

const struct elf_variable *variable_table_find(const struct variable_table *table,
					       uint64_t elf_addr)
{
	const struct elf_variable *found = vec_floor(&table->items, elf_addr);

	return found && elf_addr - found->start < found->size ? found : NULL;
}
