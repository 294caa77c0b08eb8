/*
 * A program's debug info: its names, lines and inlined calls, and its .debug_frame. The file is
 * also its own .dwp package.
 */
#include "lib/object/split_dwarf.h"
#include "lib/symbol/debuginfo.h"
#include "tests/fuzz/fuzz.h"

static void open_split_units(struct object *object)
{
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(object_dwarf(object), unit, &unit, NULL, NULL, &die, NULL);)
		split_unit_free(split_unit_open(object->file, object->file, &die));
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
	}
	debuginfo_free(index);
	open_split_units(object);
}
