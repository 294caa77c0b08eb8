#include "lib/runtime/interpreter/interpreter.h"

#include "lib/bpf/variable.h"
#include "lib/object/relocation.h"

bool interpreter_locate_state(const struct elf_file *file, const char *name,
			      struct interpreter_build *build)
{
	struct relocation_walk walk = relocation_walk_of(file);
	uint64_t got_type =
		file->header.e_machine == EM_AARCH64 ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!elf_file_find_symbol(file, name, &symbol))
		return false;
	build->config.state = (struct target_variable){ .address = symbol.st_value };
	if (tls_is_main_module(file))
		return true;
	/* A program that embeds the library may have copied the variable. The GOT has the one in
	 * use. */
	while (relocation_walk_next(&walk, &relocation))
		if (GELF_R_TYPE(relocation.r_info) == got_type &&
		    !strcmp(relocation_symbol(&walk, &relocation) ?: "", name))
			build->config.state =
				(struct target_variable){ .address = relocation.r_offset,
							  .location = AT_POINTER };
	return true;
}

const char *interpreter_find_text(const struct elf_file *file, const char *prefix,
				  bool (*accepts)(const char *rest))
{
	struct cursor c = cursor_of(elf_file_section_bytes(file, ".rodata"));
	size_t length = strlen(prefix);

	for (const uint8_t *found; c.left && (found = memmem(c.pos, c.left, prefix, length));) {
		cursor_take(&c, found - c.pos + length, 1);

		const char *rest = cursor_string(&(struct cursor){ c.pos, MIN(c.left, 64), false });

		if (accepts(rest))
			return rest;
	}
	return "";
}
