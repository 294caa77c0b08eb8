#include "lib/runtime/jit/cfi.h"

#include "lib/unwind/rules.h"

#define SECTION_NAMES "\0.eh_frame"

enum {
	MAX_IMAGES = 1024
};

struct image {
	Elf *elf;
	Dwarf_CFI *cfi;
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
		char names[16];
	} start;
	uint8_t eh_frame[];
};

static struct image *image_new(uint16_t machine, const struct jit_symbol *symbol,
			       struct bytes eh_frame)
{
	struct image *image = xcalloc(1, sizeof(*image) + eh_frame.size);
	size_t names_at = sizeof(image->start) - sizeof(image->start.names);

	image->start.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(image->start.sections),
		.e_shstrndx = 1,
	};
	image->start.sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
						 .sh_offset = names_at,
						 .sh_size = sizeof(SECTION_NAMES) };
	image->start.sections[2] =
		(Elf64_Shdr){ .sh_name = 1,
			      .sh_type = SHT_PROGBITS,
			      .sh_addr = symbol->start + (symbol->size + 7UL) / 8 * 8,
			      .sh_offset = sizeof(image->start),
			      .sh_size = eh_frame.size };
	memcpy(image->start.names, SECTION_NAMES, sizeof(SECTION_NAMES));
	memcpy(image->eh_frame, eh_frame.data, eh_frame.size);
	elf_version(EV_CURRENT);
	image->elf = elf_memory((char *)&image->start, sizeof(image->start) + eh_frame.size);
	image->cfi = dwarf_getcfi_elf(image->elf);
	return image;
}

void jit_cfi_release(struct jit_cfi *cfi)
{
	map_for(slot, &cfi->images) {
		struct image *image = slot->pointer;

		dwarf_cfi_end(image->cfi);
		elf_end(image->elf);
		free(image);
	}
	map_release(&cfi->images);
}

bool jit_cfi_step(struct jit_cfi *cfi, const struct jit_table *table,
		  const struct jit_symbol *symbol, struct walk *walk)
{
	uint64_t index = symbol - table->symbols.items, callee;
	struct image *image = map_get_pointer(&cfi->images, index);
	SCOPED(drop_memory) Dwarf_Frame *row = NULL;

	if (!symbol->eh_frame)
		return false;
	if (!image) {
		if (cfi->images.count >= MAX_IMAGES)
			jit_cfi_release(cfi);
		image = image_new(walk->arch->machine, symbol,
				  interner_get(&table->names, symbol->eh_frame));
		map_put_pointer(&cfi->images, index, image);
	}

	struct walk caller = *walk;

	if (dwarf_cfi_addrframe(image->cfi, walk_address(walk), &row) || !row_step(&caller, row) ||
	    !walk_follows_call(&caller, caller.pc, &callee))
		return false;
	*walk = caller;
	return true;
}
