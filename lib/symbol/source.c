#include "lib/symbol/source.h"

#include "lib/base/map.h"

#include <dwarf.h>

enum {
	DEEPEST_NESTING = 256
};

/* One address range of a unit or of a function. */
struct extent {
	uint64_t start, end;
	Dwarf_Die die;
};

typedef VEC(struct extent) extents;

struct object_index {
	bool loaded;
	extents units;
	struct map functions; /* extents *, by the address of their unit's DIE */
};

struct source_index {
	VEC(struct object_index) objects; /* by object id */
	source_places places;
	string_vec paths; /* those in `places` that had to be put together */
};

struct source_index *source_index_new(void)
{
	return xcalloc(1, sizeof(struct source_index));
}

void source_index_free(struct source_index *index)
{
	if (!index)
		return;
	vec_for(object, &index->objects) {
		map_for(slot, &object->functions) {
			vec_release((extents *)slot->pointer);
			free(slot->pointer);
		}
		map_release(&object->functions);
		vec_release(&object->units);
	}
	vec_release(&index->objects);
	vec_release(&index->places);
	string_vec_release(&index->paths);
	free(index);
}

static void add_extents(extents *out, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* Linkers move the code that they discard to address 0 or 1. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && end > start)
			vec_push(out, (struct extent){ start, end, *die });
}

static const struct extent *find_extent(const extents *all, uint64_t elf_addr)
{
	const struct extent *extent = vec_floor(all, elf_addr);

	return extent && elf_addr < extent->end ? extent : NULL;
}

/* From the units themselves, because clang writes no .debug_aranges. */
static void index_units(extents *out, Dwarf *dwarf)
{
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		add_extents(out, &die);
	vec_sort_by_key(out);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static void index_functions(extents *out, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_extents(out, &die);
		if (may_hold_functions(tag))
			index_functions(out, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const extents *functions_of(struct object_index *object, Dwarf_Die *unit)
{
	extents *functions = map_get_pointer(&object->functions, (uintptr_t)unit->addr);
	Dwarf_Die split = { 0 };
	uint8_t type;

	if (functions)
		return functions;
	functions = xcalloc(1, sizeof(*functions));
	map_put_pointer(&object->functions, (uintptr_t)unit->addr, functions);

	bool is_split = !dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
			type == DW_UT_skeleton && split.addr;

	index_functions(functions, is_split ? &split : unit, 0);
	vec_sort_by_key(functions);
	return functions;
}

static const char *function_name(Dwarf_Die *die)
{
	static const int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (dwarf_attr_integrate(die, names[i], &attribute))
			return dwarf_formstring(&attribute);
	return NULL;
}

/* Moves `scope` to its child that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t elf_addr)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&die, elf_addr) > 0) {
			*scope = die;
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static void set_call_site(struct source_place *place, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number))
		place->line = number;
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) &&
	    dwarf_diecu(inlined, &unit, NULL, NULL) && !dwarf_getsrcfiles(&unit, &files, NULL))
		place->file = dwarf_filesrc(files, number, NULL, NULL);
}

/* Fills `places`, outermost first. */
static void collect_places(source_places *places, struct object_index *object, Dwarf_Die *unit,
			   uint64_t elf_addr)
{
	const struct extent *function = find_extent(functions_of(object, unit), elf_addr);
	Dwarf_Line *line = dwarf_getsrc_die(unit, elf_addr);
	int number;

	vec_add(places);
	if (function) {
		Dwarf_Die scope = function->die;

		vec_last(places).function = function_name(&scope);
		for (int depth = 0; depth < DEEPEST_NESTING && enter_scope(&scope, elf_addr);
		     depth++) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			set_call_site(&vec_last(places), &scope);
			vec_add(places)->function = function_name(&scope);
		}
	}
	if (line && !dwarf_lineno(line, &number)) {
		vec_last(places).file = dwarf_linesrc(line, NULL, NULL);
		vec_last(places).line = number;
	}
}

static void complete_path(struct source_index *index, struct source_place *place, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (!place->file || *place->file == '/' || !folder || *folder != '/')
		return;
	vec_push(&index->paths, xasprintf("%s/%s", folder, place->file));
	place->file = vec_last(&index->paths);
}

static bool collect_go_places(source_places *places, const struct go_table *table,
			      uint64_t elf_addr)
{
	struct go_function function;

	if (!go_table_find(table, elf_addr, &function))
		return false;
	while (elf_addr && places->count < DEEPEST_NESTING) {
		struct go_place place = go_place_at(table, &function, elf_addr);

		vec_push(places, (struct source_place){ place.function, place.file, place.line });
		elf_addr = place.call_addr;
	}
	return true;
}

const source_places *source_index_find(struct source_index *index, struct object *object,
				       uint64_t elf_addr)
{
	source_places *places = &index->places;

	places->count = 0;
	string_vec_release(&index->paths);
	if (!object_is_readable(object) ||
	    collect_go_places(places, object_go_table(object), elf_addr) || !object_dwarf(object))
		return places;

	struct object_index *indexed = vec_at(&index->objects, object->id);

	if (!indexed->loaded)
		index_units(&indexed->units, object_dwarf(object));
	indexed->loaded = true;

	const struct extent *extent = find_extent(&indexed->units, elf_addr);

	if (!extent)
		return places;

	Dwarf_Die unit = extent->die;

	collect_places(places, indexed, &unit, elf_addr);
	for (size_t i = 0, j = places->count - 1; i < j; i++, j--) {
		struct source_place outer = places->items[i];

		places->items[i] = places->items[j];
		places->items[j] = outer;
	}
	vec_for(place, places)
		complete_path(index, place, &unit);
	return places;
}
