#include "lib/object/debugframe.h"

#include "lib/object/compressed.h"

void debug_frame_drop_discarded(struct elf_file *file)
{
	Elf_Data *data = elf_file_debug_data(file, ".debug_frame");

	if (!data || !data->d_buf)
		return;

	size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	uint64_t code_start = elf_file_code_start(file);
	uint8_t *copy = NULL;
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0;
	     !dwarf_next_cfi(file->header.e_ident, data, false, offset, &offset, &entry);) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end < entry.fde.start)
			continue;

		struct cursor c = cursor_of(
			(struct bytes){ entry.fde.start, entry.fde.end - entry.fde.start });
		uint64_t start = cursor_uint(&c, word), size = cursor_uint(&c, word);

		if (c.overrun || start >= code_start || size <= code_start - start)
			continue;
		copy = copy ?: xcopy(data->d_buf, data->d_size);
		memset(copy + (entry.fde.start - (const uint8_t *)data->d_buf) + word, 0, word);
	}
	if (copy) {
		data->d_buf = copy;
		vec_push(&file->owned, copy);
	}
}
