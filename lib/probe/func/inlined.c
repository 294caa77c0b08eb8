/* Counts the inlined copies of a function, in order to warn that a probe misses their calls. */
#include "lib/probe/func/search.h"

#include <dwarf.h>

enum {
	/* Reading more .debug_info than this, as stored, would hold the start up for seconds. */
	LARGEST_DEBUG_INFO = 64 << 20,
	DEEPEST_ENTRY = 200
};

struct counter {
	struct function_search *search;
	struct map matches; /* by the address of a name: 1 + whether it matches */
	size_t copies;
};

static const char *text_attribute(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &value) ? 0 : value;
}

static bool is_wanted(struct counter *c, const char *name)
{
	if (name && !map_get(&c->matches, (uintptr_t)name))
		map_put(&c->matches, (uintptr_t)name,
			1 + function_search_matches(c->search, bytes_of(name)));
	return name && map_get(&c->matches, (uintptr_t)name) == 2;
}

/*
 * When GCC splits a function and then inlines the split part back into it, the
 * DW_TAG_inlined_subroutine has the function's own declaration as its call site.
 */
static bool is_rejoined(Dwarf_Die *copy)
{
	return number_attribute(copy, DW_AT_call_line) == number_attribute(copy, DW_AT_decl_line) &&
	       number_attribute(copy, DW_AT_call_column) ==
		       number_attribute(copy, DW_AT_decl_column);
}

static void count_beneath(struct counter *c, Dwarf_Die *parent, int depth)
{
	Dwarf_Die entry;

	if (depth == DEEPEST_ENTRY || dwarf_child(parent, &entry))
		return;
	do {
		if (dwarf_tag(&entry) == DW_TAG_inlined_subroutine &&
		    is_wanted(c, text_attribute(&entry, DW_AT_linkage_name)
					 ?: text_attribute(&entry, DW_AT_name)))
			c->copies += !is_rejoined(&entry);
		count_beneath(c, &entry, depth + 1);
	} while (!dwarf_siblingof(&entry, &entry));
}

static void count_in_dwarf(struct counter *c, struct object *object)
{
	const struct elf_file *file = object_debug_file(object) ?: object->file;
	Dwarf_Die root;

	if (elf_file_section_bytes(file, ".debug_info").size > LARGEST_DEBUG_INFO) {
		notify(c->search->notifier,
		       "the debug info of %s is too large to search for inlined calls, which probes miss",
		       object->identity.path);
		return;
	}

	Dwarf *dwarf = object_dwarf(object);

	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);)
		if (dwarf_srclang(&root) != DW_LANG_Go)
			count_beneath(c, &root, 0);
}

static void count_in_go(struct counter *c, const struct go_table *go)
{
	struct go_function function;

	for (uint64_t number = 0; go_table_at(go, number, &function); number++) {
		/* A Go wrapper into which the function was inlined is itself probed. */
		if (function.is_special && is_wanted(c, function.name))
			continue;
		for (uint32_t call = go_inlined_count(go, &function); call--;)
			c->copies += is_wanted(c, go_inlined_name(go, &function, call));
	}
}

size_t count_inlined(struct function_search *search, struct image *image)
{
	const struct go_table *go = object_go_table(image->object);
	struct counter counter = { .search = search };
	bool wants_c = !go->format;

	vec_for(function, &search->found)
		wants_c |= function->location.image == image && !function->is_go;
	count_in_go(&counter, go);
	if (wants_c)
		count_in_dwarf(&counter, image->object);
	map_release(&counter.matches);
	return counter.copies;
}
