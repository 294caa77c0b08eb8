#include "lib/bpf/variable.h"

#include "lib/object/relocation.h"
#include "lib/object/symtab.h"

bool tls_is_main_module(const struct elf_file *file)
{
	SCOPED(string_vec_release) string_vec names = { 0 };

	/* libc.so can be executed too, but unlike a program it has a DT_SONAME. */
	elf_file_dynamic_strings(file, DT_SONAME, &names);
	if (names.count)
		return false;
	if (file->header.e_type == ET_EXEC || elf_file_segment(file, PT_INTERP))
		return true;
	/* This is a static PIE, or a library without a soname. */
	return elf_file_is_program(file) && file->header.e_entry &&
	       elf_file_section_bytes(file, ".dynsym").size <= sizeof(Elf64_Sym);
}

static int64_t main_block_offset(const struct elf_file *file, const GElf_Phdr *segment)
{
	enum {
		ARM64_CONTROL_BLOCK = 16
	};
	uint64_t alignment = MAX(segment->p_align, 1);

	if (file->header.e_machine == EM_AARCH64)
		return (int64_t)(ARM64_CONTROL_BLOCK +
				 (segment->p_vaddr - ARM64_CONTROL_BLOCK) % alignment);
	return -(int64_t)(segment->p_memsz + (-segment->p_vaddr - segment->p_memsz) % alignment);
}

/* AT_ADDRESS for a relocation that is not about thread-locals. */
static enum variable_location location_of(uint16_t machine, uint64_t type)
{
	bool is_arm = machine == EM_AARCH64;

	if (type == (is_arm ? R_AARCH64_TLS_TPREL : R_X86_64_TPOFF64))
		return AT_THREAD_SLOT;
	if (type == (is_arm ? R_AARCH64_TLSDESC : R_X86_64_TLSDESC))
		return AT_DESCRIPTOR;
	return type == (is_arm ? R_AARCH64_TLS_DTPMOD : R_X86_64_DTPMOD64) ? AT_MODULE : AT_ADDRESS;
}

static bool find_own_symbol(const struct elf_file *file, const char *wanted, uint64_t *block_offset)
{
	struct symbol_walk walk = symbol_walk_of(file);
	const char *name;
	GElf_Sym symbol;

	while (symbol_walk_next(&walk, &symbol, &name)) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_TLS && !strcmp(name, wanted)) {
			*block_offset = symbol.st_value;
			return true;
		}
	}
	return false;
}

bool tls_locate(const struct elf_file *file, const char *name, uint64_t block_offset,
		struct target_variable *out)
{
	/*
	 * How well a GOT slot locates the variable, worst first. The slot for the variable's own
	 * symbol is best, since it stays right if another file interposes the symbol.
	 */
	enum {
		NONE,
		BY_NEIGHBOUR,
		BY_BLOCK,
		BY_NAME
	} best = NONE;
	const GElf_Phdr *segment = elf_file_segment(file, PT_TLS);
	struct relocation_walk walk = relocation_walk_of(file);
	GElf_Rela relocation;

	if (segment && tls_is_main_module(file)) {
		out->location = AT_THREAD;
		out->offset = main_block_offset(file, segment) + (int64_t)block_offset;
		return true;
	}
	while (best != BY_NAME && relocation_walk_next(&walk, &relocation)) {
		enum variable_location location =
			location_of(file->header.e_machine, GELF_R_TYPE(relocation.r_info));
		const char *symbol =
			location == AT_ADDRESS ? NULL : relocation_symbol(&walk, &relocation);
		unsigned int quality = !symbol || !*symbol	       ? BY_BLOCK
				       : name && !strcmp(symbol, name) ? BY_NAME
								       : BY_NEIGHBOUR;
		uint64_t slot_offset = quality == BY_NAME ? block_offset : 0;

		if (location == AT_ADDRESS || quality <= best ||
		    (quality == BY_NEIGHBOUR && !find_own_symbol(file, symbol, &slot_offset)))
			continue;
		best = quality;
		out->address = relocation.r_offset;
		out->location =
			location == AT_MODULE && quality == BY_NAME ? AT_MODULE_SLOT : location;
		out->offset = (int64_t)(out->location == AT_MODULE
						? block_offset
						: block_offset - slot_offset - relocation.r_addend);
	}
	return best != NONE;
}

void variable_set_guard(struct target_variable *variable, const struct elf_file *file)
{
	struct elf_notes notes = elf_notes_of(file);
	struct elf_note note;

	while (elf_notes_next(&notes, &note)) {
		if (note.type == NT_GNU_BUILD_ID && note.body.size >= sizeof(uint64_t) &&
		    bytes_equal(note.owner, bytes_of("GNU"))) {
			variable->guard_address = note.body_addr;
			variable->guard = load_u64(note.body.data);
			return;
		}
	}
	vec_for(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && !segment->p_offset) {
			variable->guard_address = segment->p_vaddr + offsetof(Elf64_Ehdr, e_shoff);
			variable->guard = file->header.e_shoff;
		}
	}
}

void variable_relocate(struct target_variable *variable, uint64_t bias)
{
	variable->address += variable->address ? bias : 0;
	variable->guard_address += variable->guard_address ? bias : 0;
}
