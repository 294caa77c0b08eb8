/*
 * A program's debug info: its names, lines, inlined calls, variables and types, and its
 * .debug_frame. The file is also its own .dwp package.
 */
#include "lib/object/split_dwarf.h"
#include "lib/probe/typed/arguments.h"
#include "tests/fuzz/fuzz.h"

static void open_split_units(struct object *object)
{
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(object_dwarf(object), unit, &unit, NULL, NULL, &die, NULL);)
		split_unit_free(split_unit_open(object->file, object->file, &die));
}

static void resolve(const struct argument_request *request, const char *name, const char *steps)
{
	SCOPED(drop_memory) char *text = xasprintf("%s%s", name, steps);
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	struct argument_spec given = { .key = "k" }, found, length;

	if (expression_parse(text, &given.expression))
		error_free(argument_resolve(request, &given, &operands, &found, &length));
	expression_release(&given.expression);
}

static void read_parameters(struct debuginfo *index, struct object *object, uint64_t elf_addr)
{
	struct image image = { .object = object };
	struct argument_request request = { .debuginfo = index,
					    .image = &image,
					    .elf_addr = elf_addr,
					    .function = "f",
					    .is_entry = elf_addr & 16,
					    .follows_abi = elf_addr & 32,
					    .entry_addr = elf_addr,
					    .result_register = "ax" };
	SCOPED(signature_release) struct signature signature = { 0 };

	signature_read(&signature, &request);
	resolve(&request, RETURN_VALUE_NAME, "");
	vec_for(parameter, &signature.parameters) {
		resolve(&request, parameter->name, "");
		resolve(&request, parameter->name, "[1]");
		resolve(&request, parameter->name, "->next.data");
	}
	dwarf_cfi_end(image.cfi);
	elf_file_free(image.embedded);
}

void fuzz(struct bytes input)
{
	SCOPED(object_store_release) struct object_store store = { 0 };
	struct object *object = fuzz_object(&store, fuzz_file(input)->path);

	if (!object_is_readable(object) || !object_dwarf(object))
		return;

	struct debuginfo *index = debuginfo_new();

	for (uint64_t step = 0; step < 512; step += 16) {
		const debug_locations *locations =
			debuginfo_find(index, object, object->file->header.e_entry + step);

		vec_for(location, locations) {
			fuzz_touch(bytes_of(location->function ?: ""));
			fuzz_touch(bytes_of(location->file ?: ""));
			fuzz_touch(bytes_of(location->defined_in ?: ""));
		}
		read_parameters(index, object, object->file->header.e_entry + step);
	}
	debuginfo_free(index);
	open_split_units(object);
}
