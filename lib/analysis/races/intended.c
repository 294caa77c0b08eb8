#include "lib/analysis/races/intended.h"

#include "lib/base/text.h"
#include "lib/symbol/scopes.h"

#include <dwarf.h>
#include <fnmatch.h>

enum {
	DEEPEST = 32
};

struct error *suppressions_parse(string_vec *patterns, struct bytes text)
{
	SCOPED(drop_memory) char *copy = xstrndup(text.data, text.size);
	char *rest = copy + (text_starts_with(copy, "\xef\xbb\xbf") ? 3 : 0);

	for (char *line; (line = strsep(&rest, "\n"));) {
		line = text_trim(line);

		char *colon = strchr(line, ':'), *pattern = colon ? text_trim(colon + 1) : line;

		if (*line && *line != '#' && (!colon || !*pattern))
			return error_new(ERROR_USAGE,
					 "'%s' is not a suppression; write race:PATTERN", line);
		if (!text_starts_with(line, "race:") && !text_starts_with(line, "race_top:"))
			continue;

		SCOPED(buffer_release) struct buffer glob = { 0 };

		buffer_add_text(&glob, *pattern == '^' ? "" : "*");
		for (const char *s = pattern + (*pattern == '^'); *s && (*s != '$' || s[1]); s++)
			buffer_printf(&glob, *s == '*' ? "%c" : "\\%c", *s);
		vec_push(patterns, xasprintf("%s%s", buffer_text(&glob),
					     text_ends_with(pattern, "$") ? "" : "*"));
	}
	return NULL;
}

bool suppressions_match(const string_vec *patterns, const char *name)
{
	vec_for(pattern, patterns)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return false;
}

static bool is_synchronisation(const char *function)
{
	static const char *const prefixes[] = { "std::atomic",
						"std::__atomic",
						"std::__1::atomic",
						"std::__1::__atomic",
						"std::__1::__cxx_atomic",
						"std::_Sp_counted_base",
						"__gnu_cxx::__exchange_and_add",
						"__gnu_cxx::__atomic_add",
						"__cxa_guard",
						"core::sync::atomic",
						"std::sys::",
						"std::sync::",
						"parking_lot",
						"crossbeam",
						"absl::Mutex",
						"pthread_",
						"__pthread_",
						"atomic_",
						"runtime.",
						"sync.",
						"sync/atomic." };

	function += *function == '<';
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(function, prefixes[i]))
			return true;
	return false;
}

bool stack_is_intended(struct symbolizer *symbolizer, uint32_t stack, const string_vec *patterns)
{
	const struct tables *tables = symbolizer->tables;
	SCOPED(drop_vec) id_vec locations = { 0 };

	symbolizer_stack(symbolizer, stack, &locations);
	vec_for(position, &locations) {
		const struct location *at = &symbolizer->locations.items[*position];
		const char *function = tables_text(tables, at->function);

		/* A closure that is inlined into a thread's start or a lock's method is the
		 * program's own. */
		if (position == locations.items && is_synchronisation(function))
			return true;
		if (suppressions_match(patterns, function) ||
		    suppressions_match(patterns, tables_text(tables, at->file)) ||
		    suppressions_match(patterns, tables_text(tables, at->dso)))
			return true;
	}
	return false;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), out);
}

/* `die` is a variable, a member or a type, and `offset` is from its start. */
static bool is_atomic_at(Dwarf_Die *die, uint64_t offset, int depth)
{
	Dwarf_Attribute attribute;
	Dwarf_Word size, start;
	Dwarf_Die inner;
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_atomic_type || tag == DW_TAG_pointer_type || depth == DEEPEST)
		return tag == DW_TAG_atomic_type;
	if (type_of(die, &inner))
		return !dwarf_aggregate_size(&inner, &size) && size &&
		       (tag == DW_TAG_array_type || offset < size) &&
		       is_atomic_at(&inner, offset % size, depth + 1);
	for (int end = dwarf_child(die, &inner); !end; end = dwarf_siblingof(&inner, &inner))
		if (!dwarf_formudata(dwarf_attr(&inner, DW_AT_data_member_location, &attribute),
				     &start) &&
		    offset >= start && is_atomic_at(&inner, offset - start, depth + 1))
			return true;
	return false;
}

static bool holds_atomic(Dwarf_Die *scope, uint64_t elf_addr, int depth)
{
	Dwarf_Attribute attribute, result;
	Dwarf_Die die;
	Dwarf_Op *op;
	size_t count;

	for (int end = depth == DEEPEST || dwarf_child(scope, &die); !end;
	     end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_variable && holds_atomic(&die, elf_addr, depth + 1))
			return true;
		if (!dwarf_attr(&die, DW_AT_location, &attribute) ||
		    dwarf_getlocation(&attribute, &op, &count) || count != 1)
			continue;

		Dwarf_Addr start = op->atom == DW_OP_addr ? op->number : 0;

		if (op->atom == DW_OP_addrx && !dwarf_getlocation_attr(&attribute, op, &result))
			dwarf_formaddr(&result, &start);
		if (start && start <= elf_addr && is_atomic_at(&die, elf_addr - start, 0))
			return true;
	}
	return false;
}

bool address_is_atomic(struct object *object, uint64_t elf_addr)
{
	Dwarf *dwarf = object_is_readable(object) ? object_dwarf(object) : NULL;
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		if (holds_atomic(&die, elf_addr, 0))
			return true;
	return false;
}

static bool is_in_register(Dwarf_Die *variable, uint64_t elf_addr, const char *name)
{
	static const char *const names[] = { "ax", "dx", "cx",	"bx",  "si",  "di",  "bp",  "sp",
					     "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" };
	Dwarf_Attribute attribute;
	Dwarf_Op *op;
	size_t count;

	return dwarf_attr(variable, DW_AT_location, &attribute) &&
	       dwarf_getlocation_addr(&attribute, elf_addr, &op, &count, 1) == 1 && count == 1 &&
	       (size_t)(op->atom - DW_OP_reg0) < ARRAY_SIZE(names) &&
	       !strcmp(names[op->atom - DW_OP_reg0], name);
}

static bool points_to_atomic(Dwarf_Die *variable, uint64_t offset)
{
	Dwarf_Die type, target;
	Dwarf_Word size;

	return type_of(variable, &type) && !dwarf_peel_type(&type, &type) &&
	       dwarf_tag(&type) == DW_TAG_pointer_type && type_of(&type, &target) &&
	       !dwarf_aggregate_size(&target, &size) && size &&
	       is_atomic_at(&target, offset % size, 0);
}

bool access_is_atomic(struct debuginfo *debuginfo, struct object *object, uint64_t elf_addr,
		      const struct memory_access *access)
{
	SCOPED(drop_vec) debug_scopes scopes = { 0 };
	Dwarf_Die storage;

	if (access->base && access->offset >= 0)
		debuginfo_find_scopes(debuginfo, object, elf_addr, &scopes);
	vec_for(scope, &scopes)
		for (Dwarf_Die *die = die_first_child(scope, &storage); die; die = die_next(die))
			if (is_in_register(die, elf_addr, access->base) &&
			    points_to_atomic(die, access->offset))
				return true;
	return false;
}
