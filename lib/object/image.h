/* Builds minimal ELF files in memory, so that libelf and libdw can read sections that we supply. */
#pragma once

#include "lib/object/elf.h"

struct image_section {
	const char *name;
	struct bytes contents;
};

/* Writes a file that has only these sections to `out`, which must be empty. */
void elf_image_write(struct buffer *out, const struct image_section *sections, size_t count);
