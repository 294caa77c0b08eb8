#include "lib/object/relocation.h"

static bool walk_next_section(struct relocation_walk *walk)
{
	GElf_Shdr header;

	while ((walk->section = elf_nextscn(walk->file->elf, walk->section))) {
		if (!gelf_getshdr(walk->section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC) || (walk->only_calls && !header.sh_info))
			continue;
		walk->data = elf_getdata(walk->section, NULL);
		if (!walk->data)
			continue;
		walk->symbols_section = header.sh_link;
		walk->next = 0;
		walk->count =
			walk->data->d_size / gelf_fsize(walk->file->elf, ELF_T_RELA, 1, EV_CURRENT);
		return true;
	}
	return false;
}

bool relocation_walk_next(struct relocation_walk *walk, GElf_Rela *out)
{
	while (walk->next == walk->count)
		if (!walk_next_section(walk))
			return false;
	return gelf_getrela(walk->data, (int)walk->next++, out);
}

const char *relocation_symbol(const struct relocation_walk *walk, const GElf_Rela *relocation)
{
	Elf_Scn *section = elf_getscn(walk->file->elf, walk->symbols_section);
	int index = (int)GELF_R_SYM(relocation->r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!index || !gelf_getshdr(section, &header) ||
	    !gelf_getsym(elf_getdata(section, NULL), index, &symbol))
		return NULL;
	return elf_strptr(walk->file->elf, header.sh_link, symbol.st_name);
}
