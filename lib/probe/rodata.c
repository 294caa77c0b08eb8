#include "lib/probe/rodata.h"

static struct bytes read_only_bytes(const struct mapping *mapping, uint64_t runtime_addr)
{
	const struct elf_file *file = mapping->object->file;
	uint64_t elf_addr = runtime_addr - mapping->bias;

	vec_for(segment, &file->segments)
		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
		    elf_addr - segment->p_vaddr < segment->p_filesz)
			return elf_file_bytes_at(file, elf_addr);
	return (struct bytes){ "", 0 };
}

/*
 * The kernel does not report munmap, so a library in the space may have been unloaded and its
 * addresses reused. Only the program and the file with the probe are sure to be there still.
 */
static struct bytes find_constant(const struct address_space *space, uint64_t probe_addr,
				  uint64_t runtime_addr)
{
	const struct mapping *probed = space_find(space, probe_addr);

	vec_for(mapping, &space->mappings) {
		if (!mapping->object->file)
			continue;

		struct bytes bytes = read_only_bytes(mapping, runtime_addr);

		if (bytes.size && object_is_readable(mapping->object) &&
		    (mapping == probed || elf_file_is_program(mapping->object->file)))
			return bytes;
	}
	return (struct bytes){ "", 0 };
}

void rodata_fill_strings(const struct fetch_plan *plan, struct bytes record,
			 const struct address_space *space, struct field *arguments)
{
	for (size_t i = 0; i < plan->arguments.count; i++) {
		uint64_t pointer;

		if (!field_is_unreadable(&arguments[i]) ||
		    !fetch_plan_read_narrow_pointer(plan, i, record, &pointer))
			continue;

		struct bytes text = find_constant(space, probe_record_addr(record), pointer);
		size_t length = strnlen(text.data, MIN(text.size, LONGEST_PROBE_STRING + 1));

		if (length < text.size)
			field_set_text(&arguments[i], (struct bytes){ text.data, length }, false);
	}
}
