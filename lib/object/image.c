#include "lib/object/image.h"

static void align(struct buffer *out)
{
	while (out->size % sizeof(uint64_t))
		buffer_add_byte(out, 0);
}

static void add_section(struct buffer *out, struct buffer *headers, Elf64_Shdr header,
			struct bytes contents)
{
	header.sh_offset = out->size;
	header.sh_size = contents.size;
	buffer_add(headers, &header, sizeof(header));
	buffer_add(out, contents.data, contents.size);
	align(out);
}

void elf_image_write(struct buffer *out, const struct image_section *sections, size_t count)
{
	SCOPED(buffer_release) struct buffer names = { 0 }, headers = { 0 };
	Elf64_Ehdr header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					   ELFDATA2LSB, EV_CURRENT },
			      .e_type = ET_REL,
			      .e_version = EV_CURRENT,
			      .e_ehsize = sizeof(header),
			      .e_shentsize = sizeof(Elf64_Shdr),
			      .e_shnum = count + 2,
			      .e_shstrndx = count + 1 };

	buffer_add(out, &header, sizeof(header));
	buffer_add(&headers, &(Elf64_Shdr){ 0 }, sizeof(Elf64_Shdr));
	buffer_add_byte(&names, 0);
	for (size_t i = 0; i < count; i++) {
		add_section(out, &headers,
			    (Elf64_Shdr){ .sh_name = names.size, .sh_type = SHT_PROGBITS },
			    sections[i].contents);
		buffer_add(&names, sections[i].name, strlen(sections[i].name) + 1);
	}
	add_section(out, &headers, (Elf64_Shdr){ .sh_type = SHT_STRTAB }, buffer_bytes(&names));
	header.e_shoff = out->size;
	memcpy(out->data, &header, sizeof(header));
	buffer_add(out, headers.data, headers.size);
}
