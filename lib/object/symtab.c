#include "lib/object/symtab.h"

enum {
	INDEX_STRIDE = 8
};

static bool walk_next_section(struct symbol_walk *walk)
{
	while ((walk->section = elf_nextscn(walk->file->elf, walk->section))) {
		if (!gelf_getshdr(walk->section, &walk->header) ||
		    (walk->header.sh_type != SHT_SYMTAB && walk->header.sh_type != SHT_DYNSYM))
			continue;
		walk->data = elf_getdata(walk->section, NULL);
		if (!walk->data)
			continue;
		walk->next = 0;
		walk->count =
			walk->data->d_size / gelf_fsize(walk->file->elf, ELF_T_SYM, 1, EV_CURRENT);
		return true;
	}
	return false;
}

/* The dynamic section has no symbol count, so derive it from DT_HASH or DT_GNU_HASH. */
static size_t count_dynamic_symbols(const struct elf_file *file)
{
	uint64_t sysv = elf_file_dynamic_value(file, DT_HASH),
		 gnu = elf_file_dynamic_value(file, DT_GNU_HASH);
	struct cursor c = cursor_of(elf_file_bytes_at(file, sysv ?: gnu));
	uint32_t buckets = cursor_u32(&c), first_hashed = cursor_u32(&c), last = 0;

	if (sysv || !gnu)
		return sysv ? first_hashed : 0; /* in DT_HASH the second word is nchain */

	uint32_t bloom_words = cursor_u32(&c);

	cursor_u32(&c);
	cursor_take(&c, bloom_words, gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT));
	while (buckets-- && cursor_more(&c)) {
		uint32_t first_in_bucket = cursor_u32(&c);

		last = MAX(last, first_in_bucket);
	}
	if (last < first_hashed)
		return first_hashed;
	/* The lowest bit of a hash marks the end of its chain. */
	cursor_take(&c, last - first_hashed, sizeof(uint32_t));
	while (cursor_more(&c) && !(cursor_u32(&c) & 1))
		last++;
	return (size_t)last + 1;
}

static bool take_symbol(struct cursor *c, bool is_64_bit, GElf_Sym *out)
{
	out->st_name = cursor_u32(c);
	if (!is_64_bit) {
		out->st_value = cursor_u32(c);
		out->st_size = cursor_u32(c);
	}
	out->st_info = cursor_u8(c);
	out->st_other = cursor_u8(c);
	out->st_shndx = cursor_u16(c);
	if (is_64_bit) {
		out->st_value = cursor_u64(c);
		out->st_size = cursor_u64(c);
	}
	return !c->overrun;
}

static bool walk_next_dynamic(struct symbol_walk *walk, GElf_Sym *symbol, const char **name)
{
	const struct elf_file *file = walk->file;

	if (walk->header.sh_type != SHT_DYNSYM) {
		walk->header.sh_type = SHT_DYNSYM;
		walk->count = count_dynamic_symbols(file);
		walk->symbols =
			cursor_of(elf_file_bytes_at(file, elf_file_dynamic_value(file, DT_SYMTAB)));
		walk->strings = elf_file_bytes_at(file, elf_file_dynamic_value(file, DT_STRTAB));
	}
	while (walk->next++ < walk->count &&
	       take_symbol(&walk->symbols, file->header.e_ident[EI_CLASS] == ELFCLASS64, symbol)) {
		struct cursor c = cursor_of(walk->strings);

		cursor_take(&c, symbol->st_name, 1);
		*name = cursor_string(&c);
		if (**name && symbol->st_shndx != SHN_UNDEF)
			return true;
	}
	return false;
}

bool symbol_walk_next(struct symbol_walk *walk, GElf_Sym *symbol, const char **name)
{
	if (!walk->section && !elf_nextscn(walk->file->elf, NULL))
		return walk_next_dynamic(walk, symbol, name);
	for (;;) {
		while (walk->next == walk->count)
			if (!walk_next_section(walk))
				return false;
		if (!gelf_getsym(walk->data, (int)walk->next++, symbol) || !symbol->st_name ||
		    symbol->st_shndx == SHN_UNDEF)
			continue;
		*name = elf_strptr(walk->file->elf, walk->header.sh_link, symbol->st_name);
		if (*name)
			return true;
	}
}

bool elf_file_mentions_symbol(const struct elf_file *file, const char *word)
{
	struct bytes exported = elf_file_section_bytes(file, ".dynstr"),
		     all = elf_file_section_bytes(file, ".strtab");

	return memmem(exported.data, exported.size, word, strlen(word)) ||
	       memmem(all.data, all.size, word, strlen(word));
}

bool elf_file_find_symbol(const struct elf_file *file, const char *wanted, GElf_Sym *out)
{
	struct symbol_walk walk = symbol_walk_of(file);
	const char *name;

	if (!elf_file_mentions_symbol(file, wanted))
		return false;
	while (symbol_walk_next(&walk, out, &name))
		if (!strcmp(name, wanted))
			return true;
	return false;
}

/* The end of the code section that holds the symbol, or 0 if it is not in one. */
static uint64_t code_section_end(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (symbol->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) ||
	    !(header.sh_flags & SHF_EXECINSTR))
		return 0;
	return header.sh_addr + header.sh_size;
}

void symtab_add(struct symtab *table, const struct elf_file *file)
{
	struct symbol_walk walk = symbol_walk_of(file);
	const char *name;
	GElf_Sym symbol;

	while (symbol_walk_next(&walk, &symbol, &name)) {
		int type = GELF_ST_TYPE(symbol.st_info);
		uint64_t end = symbol.st_value + symbol.st_size;

		/* Assembly functions are often STT_NOTYPE. Skip Arm mapping symbols such as $x. */
		if (type != STT_FUNC && type != STT_GNU_IFUNC &&
		    (type != STT_NOTYPE || *name == '$'))
			continue;
		if (type == STT_NOTYPE || !symbol.st_size) {
			uint64_t limit = code_section_end(file, &symbol);

			end = symbol.st_size ? MIN(end, limit) : limit;
			/* .dynsym lacks local functions, so an unsized symbol gets one byte. */
			if (!symbol.st_size && walk.header.sh_type == SHT_DYNSYM)
				end = MIN(end, symbol.st_value + 1);
		}
		if (end > symbol.st_value)
			vec_push(&table->functions,
				 (struct elf_function){ symbol.st_value, end, name,
							GELF_ST_BIND(symbol.st_info),
							!symbol.st_size });
	}
}

/* Whether `a` is the more recognizable of two symbols at one address. */
static bool is_better_alias(const struct elf_function *a, const struct elf_function *b)
{
	int order = COMPARE(a->unsized, b->unsized)
		?: COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL)
		?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
		?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"))
		?: strcmp(a->name, b->name);

	return order < 0;
}

void symtab_finish(struct symtab *table)
{
	struct elf_function *kept = NULL;

	vec_sort_by_key(&table->functions);
	vec_for(function, &table->functions) {
		if (kept && kept->start == function->start) {
			if (is_better_alias(function, kept))
				*kept = *function;
			continue;
		}
		if (kept && kept->unsized)
			kept->end = MIN(kept->end, function->start);
		else if (kept && function->unsized && function->start < kept->end)
			continue; /* a label inside a function */
		kept = kept ? kept + 1 : table->functions.items;
		*kept = *function;
	}
	table->functions.count = kept ? kept - table->functions.items + 1 : 0;
	for (size_t i = 0; i < table->functions.count; i += INDEX_STRIDE)
		vec_push(&table->sparse_index, table->functions.items[i].start);
}

const struct elf_function *symtab_find(const struct symtab *table, uint64_t elf_addr)
{
	enum {
		MAX_NESTING = 4
	};
	size_t rank = sorted_rank(table->sparse_index.items, table->sparse_index.count,
				  sizeof(uint64_t), elf_addr);

	rank = rank ? (rank - 1) * INDEX_STRIDE : 0;
	while (rank < table->functions.count && table->functions.items[rank].start <= elf_addr)
		rank++;

	for (size_t back = 1; back <= MIN(rank, MAX_NESTING); back++)
		if (elf_addr < table->functions.items[rank - back].end)
			return &table->functions.items[rank - back];
	return NULL;
}

void symtab_release(struct symtab *table)
{
	vec_release(&table->functions);
	vec_release(&table->sparse_index);
}
