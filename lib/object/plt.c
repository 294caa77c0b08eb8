#include "lib/object/plt.h"

#include "lib/arch/arm64/decode.h"
#include "lib/arch/arm64/registers.h"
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

/*
 * Adds the section's stubs, and maps the GOT slot of each to its index + 1 in `by_slot`. x86-64
 * stubs have a fixed size of 8 or 16 bytes, so each is searched for its jump, not decoded.
 */
static void scan_x86_64(struct plt *plt, const struct elf_file *file, struct code_range section,
			struct map *by_slot)
{
	struct bytes bytes = elf_file_bytes_at(file, section.start);
	const uint8_t *code = bytes.data;
	size_t size = MIN(bytes.size, section.end - section.start);
	bool narrow = size < 16 || (!memcmp(code, jump_through_slot, 2) &&
				    !memcmp(code + 8, jump_through_slot, 2));
	size_t stub_size = narrow ? 8 : 16;

	for (size_t at = 0; at + stub_size <= size; at += stub_size) {
		const uint8_t *jump = memmem(code + at, stub_size - 4, jump_through_slot, 2);
		int32_t offset;

		if (!jump)
			continue;
		memcpy(&offset, jump + 2, sizeof(offset));
		vec_push(&plt->stubs,
			 (struct plt_stub){ { section.start + at, section.start + at + stub_size },
					    NULL });
		map_put(by_slot, section.start + (jump - code) + 6 + offset, plt->stubs.count);
	}
}

/* As scan_x86_64(), for stubs like [bti c;] adrp x16,PAGE; ldr x17,[x16,#OFFSET]; ...; br x17. */
static void scan_arm64(struct plt *plt, const struct elf_file *file, struct code_range section,
		       struct map *by_slot)
{
	uint64_t start = 0, slot = 0;
	bool follows_landing_pad = false;
	struct cursor c = cursor_of(elf_file_bytes_at(file, section.start));

	for (uint64_t addr = section.start; addr < section.end && cursor_more(&c);
	     addr += ARM64_INSN_SIZE) {
		struct insn insn = arm64_decode(cursor_bytes(&c, ARM64_INSN_SIZE), addr, NULL);
		struct operation op = insn.op;

		if (op.kind == OP_PAGE_ADDRESS && op.reg == ARM64_X16) {
			start = addr - (follows_landing_pad ? ARM64_INSN_SIZE : 0);
			slot = op.offset;
		} else if (op.kind == OP_LOAD && op.reg == ARM64_X17 && op.base == ARM64_X16) {
			slot += op.offset;
		} else if (op.kind == OP_BRANCH_TO_REGISTER && op.reg == ARM64_X17 &&
			   insn.flow != FLOW_CALL && start) {
			vec_push(&plt->stubs,
				 (struct plt_stub){ { start, insn_end(&insn) }, NULL });
			map_put(by_slot, slot, plt->stubs.count);
			start = 0;
		}
		follows_landing_pad = op.kind == OP_LANDING_PAD;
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
		const struct elf_function *resolver = symtab_find(symbols, relocation.r_addend);

		if (!name && resolver && resolver->start == (uint64_t)relocation.r_addend)
			name = resolver->name;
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
		name_stubs(plt, relocation_walk_of_plt(file), symbols);
	}

	const struct plt_stub *stub = vec_floor(&plt->stubs, elf_addr);

	if (!stub || elf_addr >= stub->range.end)
		return NULL;
	if (!stub->name && plt->by_slot.count) {
		name_stubs(plt, relocation_walk_of(file), symbols);
		map_release(&plt->by_slot);
	}
	return stub;
}
