#include "lib/symbol/scopes.h"

#include "lib/base/text.h"
#include "lib/base/vec.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 256,
	UNIT_WITHOUT_TYPES = 1,
	UNIT_WITH_TYPES,
};

struct unnamed_type {
	uint64_t position; /* its line and column */
	void *address;
	bool is_lambda;
};

typedef VEC(struct unnamed_type) unnamed_types;

struct unit_walk {
	struct scope_index *index;
	bool has_types;
};

void scope_index_release(struct scope_index *index)
{
	map_release(&index->units);
	map_release(&index->parents);
	map_release(&index->numbers);
}

static bool is_class(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_is_lambda(Dwarf_Die *type, Dwarf_Die *call)
{
	if (!is_class(dwarf_tag(type)) || dwarf_diename(type))
		return false;
	for (Dwarf_Die storage, *member = die_first_child(type, &storage); member;
	     member = die_next(member)) {
		if (dwarf_tag(member) == DW_TAG_subprogram &&
		    text_starts_with(dwarf_diename(member) ?: "", "operator()")) {
			*call = *member;
			return true;
		}
	}
	return false;
}

static void add_unnamed(unnamed_types *unnamed, Dwarf_Die *type)
{
	int line = 0, column = 0;
	Dwarf_Die call;

	dwarf_decl_line(type, &line);
	dwarf_decl_column(type, &column);
	vec_push(unnamed, (struct unnamed_type){ pair_key(line, column), type->addr,
						 die_is_lambda(type, &call) });
}

static void walk_scope(struct unit_walk *walk, Dwarf_Die *scope, void *address, int depth);

/* Lexical blocks do not appear in names, so their children belong to the enclosing function. */
static void walk_children(struct unit_walk *walk, Dwarf_Die *parent, void *scope,
			  unnamed_types *unnamed, int depth)
{
	if (depth > MAX_DEPTH)
		return;
	for (Dwarf_Die storage, *die = die_first_child(parent, &storage); die;
	     die = die_next(die)) {
		int tag = dwarf_tag(die);
		bool is_type = is_class(tag) || tag == DW_TAG_enumeration_type;

		walk->has_types |= is_type || tag == DW_TAG_base_type;
		if (tag == DW_TAG_lexical_block)
			walk_children(walk, die, scope, unnamed, depth + 1);
		if (!is_type && tag != DW_TAG_namespace && tag != DW_TAG_subprogram &&
		    tag != DW_TAG_module && tag != DW_TAG_typedef)
			continue;
		if (scope)
			map_put_pointer(&walk->index->parents, (uintptr_t)die->addr, scope);
		if (is_type && !dwarf_diename(die))
			add_unnamed(unnamed, die);
		walk_scope(walk, die, die->addr, depth + 1);
	}
}

/* `address` is NULL for a unit. */
static void walk_scope(struct unit_walk *walk, Dwarf_Die *scope, void *address, int depth)
{
	SCOPED(drop_vec) unnamed_types unnamed = { 0 };
	unsigned int counts[2] = { 0 };

	walk_children(walk, scope, address, &unnamed, depth);
	vec_sort_by_key(&unnamed);
	vec_for(type, &unnamed)
		map_put(&walk->index->numbers, (uintptr_t)type->address, ++counts[type->is_lambda]);
}

static uint64_t load_unit(struct scope_index *index, Dwarf_Die *die)
{
	struct unit_walk walk = { .index = index };
	Dwarf_Die unit;

	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return UNIT_WITHOUT_TYPES;
	if (!map_get(&index->units, (uintptr_t)unit.addr)) {
		walk_scope(&walk, &unit, NULL, 0);
		map_put(&index->units, (uintptr_t)unit.addr,
			walk.has_types ? UNIT_WITH_TYPES : UNIT_WITHOUT_TYPES);
	}
	return map_get(&index->units, (uintptr_t)unit.addr);
}

bool scope_index_parent(struct scope_index *index, Dwarf_Die *die, Dwarf_Die *out)
{
	load_unit(index, die);

	void *address = map_get_pointer(&index->parents, (uintptr_t)die->addr);

	if (address)
		*out = (Dwarf_Die){ .addr = address, .cu = die->cu };
	return address;
}

unsigned int scope_index_number(struct scope_index *index, Dwarf_Die *type)
{
	load_unit(index, type);
	return map_get(&index->numbers, (uintptr_t)type->addr);
}

bool scope_index_has_types(struct scope_index *index, Dwarf_Die *die)
{
	return load_unit(index, die) == UNIT_WITH_TYPES;
}
