#include "lib/object/plt.h"

#include "lib/object/relocation.h"

static const uint8_t jump_through_slot[] = { 0xff, 0x25 }; /* jmp *OFFSET(%rip) */

void plt_init(struct plt *plt, const struct elf_file *file)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	*plt = (struct plt){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (elf_file_section(file, names[i], &header))
			vec_push(&plt->sections,
				 (struct code_range){ header.sh_addr,
						      header.sh_addr + header.sh_size });
	vec_sort(&plt->sections, compare_leading_u64);
}

void plt_release(struct plt *plt)
{
	vec_for(stub, &plt->stubs)
		free(stub->name);
	map_release(&plt->by_slot);
	vec_release(&plt->stubs);
	vec_release(&plt->sections);
}

bool plt_contains(const struct plt *plt, uint64_t elf_addr)
{
	const struct code_range *section = vec_floor(&plt->sections, elf_addr);

	return section && elf_addr < section->end;
}

/* Adds the section's stubs, and enters each one's position + 1 in `by_slot`. */
static void scan_x86_64(struct plt *plt, const struct elf_file *file, struct code_range section,
			struct map *by_slot)
{
	struct bytes bytes = elf_file_bytes_at(file, section.start);
	const uint8_t *code = bytes.data;
	size_t size = MIN(bytes.size, section.end - section.start);
	bool narrow = size < 16 || (!memcmp(code, jump_through_slot, 2) &&
				    !memcmp(code + 8, jump_through_slot, 2));
	size_t step = narrow ? 8 : 16;

	for (size_t at = 0; at + step <= size; at += step) {
		const uint8_t *jump = memmem(code + at, step - 4, jump_through_slot, 2);
		int32_t offset;

		if (!jump)
			continue;
		memcpy(&offset, jump + 2, sizeof(offset));
		vec_push(&plt->stubs,
			 (struct plt_stub){ { section.start + at, section.start + at + step },
					    NULL });
		map_put(by_slot, section.start + (jump - code) + 6 + offset, plt->stubs.count);
	}
}

/* The same for stubs of the form [bti c;] adrp x16,PAGE; ldr x17,[x16,#OFFSET]; ...; br x17. */
static void scan_arm64(struct plt *plt, const struct elf_file *file, struct code_range section,
		       struct map *by_slot)
{
	const uint32_t landing_pad = 0xd503245f, jump = 0xd61f0220;
	struct cursor c = cursor_of(elf_file_bytes_at(file, section.start));
	uint64_t start = 0, slot = 0;
	uint32_t previous = 0;

	for (uint64_t addr = section.start; addr < section.end && cursor_more(&c); addr += 4) {
		uint32_t word = cursor_u32(&c);

		if ((word & 0x9f00001f) == 0x90000010) {
			int64_t pages = (int32_t)(word << 8) >> 13;

			start = addr - (previous == landing_pad ? 4 : 0);
			slot = (addr & ~UINT64_C(0xfff)) + (pages * 4 + (word >> 29 & 3)) * 4096;
		} else if ((word & 0xffc003ff) == 0xf9400211) {
			slot += (word >> 10 & 0xfff) * 8;
		} else if (word == jump && start) {
			vec_push(&plt->stubs, (struct plt_stub){ { start, addr + 4 }, NULL });
			map_put(by_slot, slot, plt->stubs.count);
			start = 0;
		}
		previous = word;
	}
}

static void find_stubs(struct plt *plt, const struct elf_file *file)
{
	vec_for(section, &plt->sections) {
		if (file->header.e_machine == EM_X86_64)
			scan_x86_64(plt, file, *section, &plt->by_slot);
		else if (file->header.e_machine == EM_AARCH64)
			scan_arm64(plt, file, *section, &plt->by_slot);
	}
}

static void name_stubs(struct plt *plt, struct relocation_walk walk, const struct symtab *symbols)
{
	GElf_Rela relocation;

	while (relocation_walk_next(&walk, &relocation)) {
		uint64_t position = map_get(&plt->by_slot, relocation.r_offset);

		if (!position || plt->stubs.items[position - 1].name)
			continue;

		const char *name = relocation_symbol(&walk, &relocation);
		const struct elf_function *chooser = symtab_find(symbols, relocation.r_addend);

		if (!name && chooser && chooser->start == (uint64_t)relocation.r_addend)
			name = chooser->name;
		if (name)
			plt->stubs.items[position - 1].name =
				xasprintf("%.*s@plt", (int)strcspn(name, "@"), name);
	}
}

const struct plt_stub *plt_find(struct plt *plt, const struct elf_file *file,
				const struct symtab *symbols, uint64_t elf_addr)
{
	if (!plt_contains(plt, elf_addr))
		return NULL;
	if (!plt->has_stubs) {
		plt->has_stubs = true;
		find_stubs(plt, file);
		name_stubs(plt, (struct relocation_walk){ .file = file, .only_calls = true },
			   symbols);
	}

	const struct plt_stub *stub = vec_floor(&plt->stubs, elf_addr);

	if (!stub || elf_addr >= stub->range.end)
		return NULL;
	if (!stub->name && plt->by_slot.count) {
		name_stubs(plt, (struct relocation_walk){ .file = file }, symbols);
		map_release(&plt->by_slot);
	}
	return stub;
}
