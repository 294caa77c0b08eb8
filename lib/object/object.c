#include "lib/object/object.h"

#include "lib/base/text.h"
#include "lib/object/cache.h"
#include "lib/object/compressed.h"
#include "lib/object/debugfile.h"
#include "lib/object/debugframe.h"
#include "lib/object/split_dwarf.h"

void object_free(struct object *object)
{
	vec_for(unit, &object->split_units)
		split_unit_free(*unit);
	vec_release(&object->split_units);
	elf_file_free(object->package);
	elf_file_free(object->cached_package);
	dwarf_end(object->dwarf);
	dwarf_end(object->earlier_dwarf);
	dwarf_end(object->shared_dwarf);
	symtab_release(&object->symbols);
	vec_release(&object->variables.items);
	plt_release(&object->plt);
	go_table_release(&object->go);
	fde_index_release(&object->fdes);
	elf_file_free(object->embedded_file);
	elf_file_free(object->shared_debug_file);
	elf_file_free(object->debug_file);
	elf_file_free(object->file);
	free(object->debug_path);
	free((char *)object->identity.path);
	free(object);
}

bool object_is_readable(struct object *object)
{
	if (!object->file || object->problem)
		return false;
	if (!elf_file_is_intact(object->file))
		object->problem = OBJECT_CHANGED;
	return !object->problem;
}

static void load_index(struct object *object)
{
	if (object->has_index)
		return;
	object->has_index = true;
	fde_index_init(&object->fdes, object->file);
	plt_init(&object->plt, object->file);
	go_table_init(&object->go, object->file);
}

const struct go_table *object_go_table(struct object *object)
{
	load_index(object);
	return &object->go;
}

bool object_find_go_function(struct object *object, const char *name, struct code_range *out)
{
	struct go_function function;

	if (!object_is_readable(object) ||
	    !go_table_find_named(object_go_table(object), name, &function))
		return false;
	*out = function.range;
	return true;
}

const struct fde_index *object_fdes(struct object *object)
{
	load_index(object);
	return &object->fdes;
}

bool object_is_plt(struct object *object, uint64_t elf_addr)
{
	load_index(object);
	return plt_contains(&object->plt, elf_addr);
}

static bool has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	return file && elf_file_section(file, name, &header);
}

/*
 * For an object from the build-ID cache, opens the cached debug file `name`, or returns NULL. The
 * debug files at the original paths have probably been rebuilt too.
 */
static struct elf_file *cached_file(const struct object *object, const char *name)
{
	return object->is_cached_copy ? build_cache_find(&object->identity, name) : NULL;
}

const struct elf_file *object_debug_file(struct object *object)
{
	if (!object->has_debug_file && !elf_file_has_dwarf(object->file))
		object->debug_file =
			cached_file(object, CACHED_DEBUG_FILE)
				?: debug_file_find_in_roots(object->file, object->identity.path,
							    object->other_roots, object->notifier,
							    &object->debug_path);
	object->has_debug_file = true;
	return object->debug_file;
}

bool object_has_lines(struct object *object)
{
	return elf_file_has_dwarf(object->file) || elf_file_has_dwarf(object_debug_file(object)) ||
	       object_go_table(object)->function_count;
}

void object_use_server(struct object *object, struct debug_server *server)
{
	if (object->server || !object_is_readable(object))
		return;
	object->server = server;
	if (elf_file_has_dwarf(object->file) || object_debug_file(object))
		return;
	object->debug_file = debug_file_fetch(server, object->file->build_id, object->identity.path,
					      &object->debug_path);
	if (!object->debug_file)
		return;
	symtab_release(&object->symbols);
	object->earlier_dwarf = MOVE(object->dwarf);
	object->has_symbols = object->has_dwarf = false;
}

bool object_has_section(struct object *object, const char *name)
{
	return has_section(object->file, name) || has_section(object_debug_file(object), name);
}

Dwarf *object_dwarf(struct object *object)
{
	if (object->has_dwarf)
		return object->dwarf;
	object->has_dwarf = true;

	struct elf_file *file = object_debug_file(object) ? object->debug_file : object->file;

	if (!elf_file_has_dwarf(file) && !has_section(file, ".debug_frame"))
		file = object->file;
	debug_frame_drop_discarded(file);
	object->dwarf_file = file;
	object->dwarf = elf_file_open_dwarf(file);
	if (!object->dwarf)
		return NULL;
	object->shared_debug_file =
		cached_file(object, CACHED_DWZ_FILE)
			?: debug_file_find_shared(file, object->debug_path ?: object->identity.path,
						  object->other_roots, object->notifier,
						  object->server);
	object->shared_dwarf = elf_file_open_dwarf(object->shared_debug_file);
	if (object->shared_dwarf)
		dwarf_setalt(object->dwarf, object->shared_dwarf);
	/*
	 * With no matching dwz file, drop the DWARF. libdw would open the .gnu_debugaltlink path
	 * without checking its build ID, and return another build's strings.
	 */
	else if (has_section(file, ".gnu_debugaltlink"))
		dwarf_end(MOVE(object->dwarf));
	return object->dwarf;
}

uint64_t object_code_start(const struct object *object)
{
	return elf_file_code_start(object->dwarf_file);
}

struct bytes object_debug_section(struct object *object, const char *name)
{
	return object_dwarf(object) ? elf_file_debug_section(object->dwarf_file, name)
				    : bytes_of("");
}

static struct split_unit *open_split_unit(struct object *object, Dwarf_Die *skeleton)
{
	const struct split_search search = { .path = object->identity.path,
					     .debug_path = object->debug_path,
					     .other_roots = object->other_roots };
	struct elf_file *program = object->dwarf_file;

	if (!object->has_packages) {
		object->has_packages = true;
		object->package = dwp_file_find(&search);
		object->cached_package = cached_file(object, CACHED_DWP_FILE);
	}

	struct split_unit *unit =
		split_unit_open(object->package, program, skeleton)
			?: split_unit_open(object->cached_package, program, skeleton);

	if (unit)
		return unit;

	SCOPED(drop_elf_file) struct elf_file *dwo = dwo_file_find(&search, skeleton);

	/* The .dwo file may have been recompiled without a relink; then try the cached copy. */
	unit = split_unit_open(dwo, program, skeleton);
	if (unit || !(dwo || object->is_cached_copy))
		return unit;

	SCOPED(drop_memory) char *name = dwo_cached_name(skeleton);
	SCOPED(drop_elf_file) struct elf_file *cached = build_cache_find(&object->identity, name);

	return split_unit_open(cached, program, skeleton);
}

bool object_split_unit(struct object *object, Dwarf_Die *skeleton, Dwarf_Die *out)
{
	struct split_unit *unit = open_split_unit(object, skeleton);

	if (!unit)
		return false;
	vec_push(&object->split_units, unit);
	*out = unit->die;
	return true;
}

static void load_symbols(struct object *object)
{
	if (object->has_symbols)
		return;
	object->has_symbols = true;
	symtab_add(&object->symbols, object->file);
	if (!object_debug_file(object))
		object->embedded_file = elf_file_open_embedded(object->file);
	if (object->debug_file || object->embedded_file)
		symtab_add(&object->symbols, object->debug_file ?: object->embedded_file);
	symtab_finish(&object->symbols);
}

bool object_has_all_symbols(struct object *object)
{
	load_symbols(object);
	return object_has_section(object, ".symtab") || object->embedded_file ||
	       object_has_lines(object);
}

bool object_is_ada(struct object *object)
{
	SCOPED(string_vec_release) string_vec libraries = { 0 };

	elf_file_dynamic_strings(object->file, DT_NEEDED, &libraries);
	vec_for(library, &libraries)
		if (text_starts_with(*library, "libgnat"))
			return true;
	load_symbols(object);
	vec_for(function, &object->symbols.functions)
		if (text_starts_with(function->name, "__gnat_"))
			return true;
	return false;
}

static struct bytes without_version(const char *name)
{
	const char *at = strchr(name, '@');

	/* Some compilers use @ within names. A symbol version starts with @@, or @ and A-Z. */
	if (at && (at[1] == '@' || (at[1] >= 'A' && at[1] <= 'Z')))
		return (struct bytes){ name, at - name };
	return bytes_of(name);
}

bool object_find_function(struct object *object, uint64_t elf_addr, struct object_function *out)
{
	struct go_function go;

	if (!object_is_readable(object))
		return false;
	/* Prefer the pclntab to ELF symbols, so that stripping a Go binary changes no name. */
	if (go_table_find(object_go_table(object), elf_addr, &go)) {
		*out = (struct object_function){ .range = go.range, .name = bytes_of(go.name) };
		return true;
	}
	load_symbols(object);

	const struct plt_stub *stub =
		plt_find(&object->plt, object->file, &object->symbols, elf_addr);

	if (stub) {
		*out = (struct object_function){ .range = stub->range,
						 .name = bytes_of(stub->name ?: "") };
		return true;
	}

	const struct elf_function *symbol = symtab_find(&object->symbols, elf_addr);

	/* If there is no symbol, or it has no size, take the function's bounds from its FDE. */
	if ((!symbol || symbol->unsized) &&
	    fde_index_find(&object->fdes, object->file, elf_addr, &out->range) &&
	    (!symbol || symbol->start <= out->range.start)) {
		symbol = symtab_find(&object->symbols, out->range.start);
		out->is_label = false;
		out->name = without_version(symbol && symbol->unsized &&
							    symbol->start == out->range.start
						    ? symbol->name
						    : "");
		return true;
	}
	if (symbol)
		*out = (struct object_function){ { symbol->start, symbol->end },
						 without_version(symbol->name),
						 symbol->unsized };
	return symbol;
}

const struct elf_variable *object_find_variable(struct object *object, uint64_t elf_addr)
{
	if (!object_is_readable(object))
		return NULL;
	if (!object->variables.is_loaded)
		variable_table_load(&object->variables, object->file, object_debug_file(object));
	return variable_table_find(&object->variables, elf_addr);
}

const char *object_problem_text(enum object_problem problem)
{
	static const char *const texts[] = {
		[OBJECT_FINE] = "is readable",
		[OBJECT_MISSING] = "is missing",
		[OBJECT_FORBIDDEN] = "cannot be read (permission denied)",
		[OBJECT_CHANGED] = "has changed since it ran (build mismatch)",
		[OBJECT_NOT_ELF] = "is not an ELF file",
	};

	return texts[problem];
}
