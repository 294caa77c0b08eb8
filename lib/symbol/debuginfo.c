#include "lib/symbol/debuginfo.h"

#include "lib/base/intern.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/lines.h"
#include "lib/symbol/qualify.h"

#include <dwarf.h>

enum {
	MAX_NESTING = 256
};

/* One address range of a unit or of a function. */
struct extent {
	uint64_t start, end;
	Dwarf_Die die;
};

typedef VEC(struct extent) extents;

struct unit_index {
	Dwarf_Die die; /* with split DWARF, the skeleton */
	Dwarf_CU *split;
	extents functions;
	struct line_table lines;
	/* A function's entry address, keyed by its declaration's Dwarf_Die.addr. */
	struct map out_of_line;
};

struct object_index {
	struct object *object; /* NULL until the object is indexed */
	uint64_t code_start;
	extents units;
	struct map unit_indexes; /* struct unit_index, keyed by the unit's Dwarf_Die.addr */
};

struct debuginfo {
	VEC(struct object_index) objects; /* by object id */
	struct scope_index scopes;
	struct interner names;	   /* qualified names built by function_name() */
	struct map name_by_origin; /* ids in `names`, keyed by the declaration's Dwarf_Die.addr */
	debug_locations locations;
	string_vec paths; /* owns the paths in `locations` that were joined with DW_AT_comp_dir */
};

struct debuginfo *debuginfo_new(void)
{
	return xcalloc(1, sizeof(struct debuginfo));
}

static void unit_index_free(struct unit_index *unit)
{
	vec_release(&unit->functions);
	line_table_release(&unit->lines);
	map_release(&unit->out_of_line);
	free(unit);
}

void debuginfo_free(struct debuginfo *index)
{
	if (!index)
		return;
	vec_for(object, &index->objects) {
		map_for(slot, &object->unit_indexes)
			unit_index_free(slot->pointer);
		map_release(&object->unit_indexes);
		vec_release(&object->units);
	}
	vec_release(&index->objects);
	scope_index_release(&index->scopes);
	interner_release(&index->names);
	map_release(&index->name_by_origin);
	vec_release(&index->locations);
	string_vec_release(&index->paths);
	free(index);
}

static void add_extents(extents *out, const struct object_index *object, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start >= object->code_start && end > start)
			vec_push(out, (struct extent){ start, end, *die });
}

static const struct extent *find_extent(const extents *all, uint64_t elf_addr)
{
	const struct extent *extent = vec_floor(all, elf_addr);

	return extent && elf_addr < extent->end ? extent : NULL;
}

static bool starts_a_function(struct object *object, uint64_t elf_addr)
{
	struct object_function function;

	return object_find_function(object, elf_addr, &function) &&
	       function.range.start == elf_addr;
}

/*
 * gold gives discarded code its offset in the discarded section, which can collide with live code.
 * Where extents overlap, keep only those that start at a symbol or an FDE.
 */
static void sort_and_drop_discarded(extents *all, struct object *object)
{
	uint64_t reach = 0;
	size_t kept = 0;

	vec_sort_by_key(all);
	for (size_t i = 0; i < all->count; i++) {
		struct extent extent = all->items[i];
		bool overlaps = extent.start < reach ||
				(i + 1 < all->count && all->items[i + 1].start < extent.end);

		if (overlaps && !starts_a_function(object, extent.start))
			continue;
		reach = MAX(reach, extent.end);
		all->items[kept++] = extent;
	}
	all->count = kept;
}

/* Reads the address ranges from each unit's DIE, because clang writes no .debug_aranges. */
static void index_object(struct object_index *index, struct object *object)
{
	Dwarf_Die die;

	index->object = object;
	index->code_start = object_code_start(object);
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(object_dwarf(object), unit, &unit, NULL, NULL, &die, NULL);)
		add_extents(&index->units, index, &die);
	vec_sort_by_key(&index->units);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static void index_functions(extents *out, const struct object_index *object, Dwarf_Die *parent,
			    int depth)
{
	if (depth > MAX_NESTING)
		return;
	for (Dwarf_Die storage, *die = die_first_child(parent, &storage); die;
	     die = die_next(die)) {
		int tag = dwarf_tag(die);

		if (tag == DW_TAG_subprogram)
			add_extents(out, object, die);
		if (may_hold_functions(tag))
			index_functions(out, object, die, depth + 1);
	}
}

static struct unit_index *unit_index_of(struct object_index *object, Dwarf_Die die)
{
	struct unit_index *unit = map_get_pointer(&object->unit_indexes, (uintptr_t)die.addr);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	uint8_t type;

	if (unit)
		return unit;
	unit = xcalloc(1, sizeof(*unit));
	unit->die = die;
	map_put_pointer(&object->unit_indexes, (uintptr_t)die.addr, unit);
	if (!dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &offset)) {
		struct cursor c = cursor_of(object_debug_section(object->object, ".debug_line"));

		cursor_take(&c, offset, 1);
		line_table_read(&unit->lines, cursor_bytes(&c, c.left), object->code_start);
	}
	if (!dwarf_cu_info(die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) &&
	    type == DW_UT_skeleton && object_split_unit(object->object, &unit->die, &die))
		unit->split = die.cu;
	index_functions(&unit->functions, object, &die, 0);
	sort_and_drop_discarded(&unit->functions, object->object);
	return unit;
}

/* The context of one debuginfo_find() call. */
struct lookup {
	struct debuginfo *index;
	struct object *object;
	struct unit_index *unit;
};

/* Appends the symbol name of an out-of-line copy of the function, if the unit has one. */
static bool add_out_of_line_name(struct buffer *out, const struct lookup *l, Dwarf_Die *function)
{
	struct map *entries = &l->unit->out_of_line;
	const char *name = dwarf_diename(function);
	struct object_function symbol;

	if (!entries->count) {
		vec_for(extent, &l->unit->functions)
			map_put(entries, (uintptr_t)die_declaration(&extent->die).addr,
				extent->start);
	}

	uint64_t entry = map_get(entries, (uintptr_t)die_declaration(function).addr);

	if (!entry || !object_find_function(l->object, entry, &symbol) || !symbol.name.size)
		return false;

	SCOPED(drop_memory) char *plain = xstrndup(symbol.name.data, symbol.name.size);
	SCOPED(buffer_release) struct buffer readable = { 0 };

	plain[strcspn(plain, ".")] = 0; /* drop a clone suffix such as .isra.0 */
	demangle(&readable, plain);
	/* After identical code folding (ICF), the symbol may belong to another function. */
	if (!memmem(readable.data, readable.size, name, strcspn(name, "<")))
		return false;
	buffer_add_text(out, plain);
	return true;
}

static const char *function_name(const struct lookup *l, Dwarf_Die *die)
{
	struct debuginfo *index = l->index;

	if (!function_needs_qualifying(&index->scopes, die))
		return die_linkage_name(die) ?: dwarf_diename(die);

	uintptr_t origin = (uintptr_t)die_declaration(die).addr;
	uint32_t known = map_get(&index->name_by_origin, origin);

	if (!known) {
		SCOPED(buffer_release) struct buffer name = { 0 };

		if (!add_out_of_line_name(&name, l, die))
			function_qualify(&name, &index->scopes, die);
		known = interner_add(&index->names, buffer_bytes(&name));
		if (known)
			map_put(&index->name_by_origin, origin, known);
	}
	return interner_get(&index->names, known).data;
}

/* The path of a file in the table of `cu`, or NULL. A split unit uses its skeleton's table. */
static const char *file_path(const struct lookup *l, Dwarf_CU *cu, Dwarf_Word number)
{
	Dwarf_Die unit = l->unit->die;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;

	if ((cu != l->unit->split &&
	     !dwarf_cu_die(cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL)) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;

	const char *path = dwarf_filesrc(files, number, NULL, NULL);
	const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));

	if (!path || *path == '/' || !folder || *folder != '/')
		return path;
	vec_push(&l->index->paths, xasprintf("%s/%s", folder, path));
	return vec_last(&l->index->paths);
}

static const char *file_attribute(const struct lookup *l, Dwarf_Attribute *attribute)
{
	Dwarf_Word number;

	return dwarf_formudata(attribute, &number) ? NULL : file_path(l, attribute->cu, number);
}

static uint32_t line_attribute(Dwarf_Attribute *attribute)
{
	Dwarf_Word number;

	return dwarf_formudata(attribute, &number) ? 0 : number;
}

static void describe_function(struct debug_location *location, const struct lookup *l,
			      Dwarf_Die *die)
{
	int language = die_language(die);
	Dwarf_Attribute attribute;

	location->function = function_name(l, die);
	location->defined_in =
		file_attribute(l, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
	location->defined_at =
		line_attribute(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
	location->is_external = dwarf_hasattr_integrate(die, DW_AT_external);
	location->is_ada = language == DW_LANG_Ada83 || language == DW_LANG_Ada95;
}

/* Moves `scope` to its inlined subroutine or lexical block that contains the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t elf_addr)
{
	for (Dwarf_Die storage, *die = die_first_child(scope, &storage); die; die = die_next(die)) {
		int tag = dwarf_tag(die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(die, elf_addr) > 0) {
			*scope = *die;
			return true;
		}
	}
	return false;
}

/* Fills `locations`, outermost first. */
static void collect_locations(debug_locations *locations, const struct lookup *l, uint64_t elf_addr)
{
	const struct extent *function = find_extent(&l->unit->functions, elf_addr);
	const struct line_row *row = line_table_find(&l->unit->lines, elf_addr);
	struct debug_location *location = vec_add(locations);
	Dwarf_Attribute attribute;

	if (function) {
		Dwarf_Die scope = function->die;

		describe_function(location, l, &scope);
		for (int depth = 0; depth < MAX_NESTING && enter_scope(&scope, elf_addr); depth++) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			location->file =
				file_attribute(l, dwarf_attr(&scope, DW_AT_call_file, &attribute));
			location->line =
				line_attribute(dwarf_attr(&scope, DW_AT_call_line, &attribute));
			location = vec_add(locations);
			describe_function(location, l, &scope);
		}
	}
	if (row) {
		location->file = file_path(l, l->unit->die.cu, row->file);
		location->line = row->line;
	}
}

static bool collect_go_locations(debug_locations *locations, const struct go_table *table,
				 uint64_t elf_addr)
{
	struct go_function function;

	if (!go_table_find(table, elf_addr, &function))
		return false;
	while (elf_addr && locations->count < MAX_NESTING) {
		struct go_location location = go_location_at(table, &function, elf_addr);

		vec_push(locations, (struct debug_location){ .function = location.function,
							     .file = location.file,
							     .line = location.line,
							     .is_external = true });
		elf_addr = location.call_addr;
	}
	return true;
}

static struct unit_index *unit_at(struct debuginfo *index, struct object *object, uint64_t elf_addr)
{
	struct object_index *indexed = vec_at(&index->objects, object->id);

	if (!indexed->object)
		index_object(indexed, object);

	const struct extent *extent = find_extent(&indexed->units, elf_addr);

	return extent ? unit_index_of(indexed, extent->die) : NULL;
}

void debuginfo_find_scopes(struct debuginfo *index, struct object *object, uint64_t elf_addr,
			   debug_scopes *out)
{
	const struct unit_index *unit = object_is_readable(object) && object_dwarf(object)
						? unit_at(index, object, elf_addr)
						: NULL;
	const struct extent *function = unit ? find_extent(&unit->functions, elf_addr) : NULL;

	if (!function)
		return;

	Dwarf_Die scope = function->die;

	do
		vec_push(out, scope);
	while (out->count < MAX_NESTING && enter_scope(&scope, elf_addr));
}

const debug_locations *debuginfo_find(struct debuginfo *index, struct object *object,
				      uint64_t elf_addr)
{
	debug_locations *locations = &index->locations;

	locations->count = 0;
	string_vec_release(&index->paths);
	if (!object_is_readable(object) ||
	    collect_go_locations(locations, object_go_table(object), elf_addr) ||
	    !object_dwarf(object))
		return locations;

	struct unit_index *unit = unit_at(index, object, elf_addr);

	if (!unit)
		return locations;
	collect_locations(locations, &(struct lookup){ index, object, unit }, elf_addr);
	for (size_t i = 0, j = locations->count - 1; i < j; i++, j--) {
		struct debug_location outer = locations->items[i];

		locations->items[i] = locations->items[j];
		locations->items[j] = outer;
	}
	return locations;
}
