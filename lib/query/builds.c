#include "lib/query/builds.h"

#include "lib/base/text.h"

/* What one recording knows about the code of one module. */
struct build {
	struct symbolizer *symbolizer;
	uint32_t module;
	const char *name;
	bool has_same_name; /* the other recording has a module of that name */
	bool has_debug_info;
	size_t named, nameless; /* frames */
	/*
	 * WITH_DEBUG_INFO or WITHOUT_DEBUG_INFO, by the id of the function's symbol in an interner
	 * that both recordings share.
	 */
	struct map functions;
};

enum {
	WITHOUT_DEBUG_INFO = 1,
	WITH_DEBUG_INFO,
};

typedef VEC(struct build) build_list; /* by module */

static void build_list_release(build_list *builds)
{
	vec_for(build, builds)
		map_release(&build->functions);
	vec_release(builds);
}

static bool is_same_build(const struct tables *ours, const struct module *a,
			  const struct tables *theirs, const struct module *b)
{
	return a->kind != MODULE_ANONYMOUS && !module_is_managed(a) && a->kind == b->kind &&
	       a->size == b->size && a->mtime_ns == b->mtime_ns &&
	       bytes_equal(tables_string(ours, a->build_id), tables_string(theirs, b->build_id));
}

/* Whether `theirs` has a module with the same file name, and every such module is this build. */
static bool is_common(const struct tables *ours, uint32_t id, const struct tables *theirs)
{
	const struct module *module = tables_module(ours, id);
	const char *name = path_base(tables_text(ours, module->path));
	bool found = false;

	for (uint32_t i = 1; i < theirs->modules.count; i++) {
		const struct module *other = tables_module(theirs, i);

		if (strcmp(name, path_base(tables_text(theirs, other->path))) != 0)
			continue;
		if (!is_same_build(ours, module, theirs, other))
			return false;
		found = true;
	}
	return found;
}

static void survey_frame(build_list *builds, struct symbolizer *symbolizer, uint32_t frame,
			 struct interner *symbols)
{
	struct location_range range = symbolizer_locations(symbolizer, frame);
	const struct location *outer = &symbolizer->locations.items[range.end - 1];
	struct build *build =
		vec_at(builds, tables_frame_function(symbolizer->tables, frame)->module);

	build->nameless += !outer->named;
	if (!outer->named)
		return;

	const struct definition *definition =
		homonyms_get(&symbolizer->homonyms, outer->definition);
	uint32_t symbol =
		interner_add(symbols, tables_string(symbolizer->tables, definition->symbol));

	build->named++;
	build->has_debug_info |= outer->has_debug_info;
	if (outer->has_debug_info || !map_get(&build->functions, symbol))
		map_put(&build->functions, symbol,
			outer->has_debug_info ? WITH_DEBUG_INFO : WITHOUT_DEBUG_INFO);
}

/*
 * Whether the module is not stripped. Even an unstripped file has some unnamed code, so if the file
 * is not available, go by whether most of the module's frames have names.
 */
static bool has_all_symbols(const struct build *build)
{
	struct object *object = symbolizer_object(build->symbolizer, build->module);

	if (object && object_is_readable(object))
		return object_has_all_symbols(object);
	return build->named > build->nameless;
}

static void survey(build_list *builds, struct symbolizer *symbolizer, struct interner *symbols)
{
	const struct tables *tables = symbolizer->tables;

	for (uint32_t id = 0; id < tables->modules.count; id++)
		vec_push(builds,
			 (struct build){ .symbolizer = symbolizer,
					 .module = id,
					 .name = path_base(tables_text(
						 tables, tables_module(tables, id)->path)) });
	for (uint32_t frame = 1; frame < tables->frames.count; frame++)
		survey_frame(builds, symbolizer, frame, symbols);
}

static void find_same_names(build_list *ours, const build_list *theirs)
{
	vec_for(build, ours)
		vec_for(other, theirs)
			build->has_same_name |= !strcmp(build->name, other->name);
}

/*
 * Whether some function has debug info in `rich` but not in `poor`, as when one compilation unit
 * was built without -g.
 */
static bool has_poorer_function(const struct build *rich, const struct build *poor)
{
	map_for(slot, &poor->functions)
		if (slot->value == WITHOUT_DEBUG_INFO &&
		    map_get(&rich->functions, slot->key) == WITH_DEBUG_INFO)
			return true;
	return false;
}

static bool lacks_debug_info(const struct build *build)
{
	struct object *object = symbolizer_object(build->symbolizer, build->module);

	return !build->has_debug_info &&
	       !(object && object_is_readable(object) && object_has_lines(object));
}

static bool is_from_file(const struct build *build)
{
	enum module_kind kind = tables_module(build->symbolizer->tables, build->module)->kind;

	return build->module && (kind == MODULE_FILE || kind == MODULE_KERNEL);
}

static struct module_limits *limits_of(const struct build *build)
{
	return vec_at(&build->symbolizer->limits, build->module);
}

static void add_caveat(string_vec *caveats, char *text)
{
	if (string_vec_contains(caveats, text))
		free(text);
	else
		vec_push(caveats, text);
}

/* Stops using the symbols or debug info that `rich` has and `poor` lacks. */
static void match_detail(const struct build *rich, const struct build *poor,
			 const struct interner *symbols, string_vec *caveats)
{
	bool is_same_name = !strcmp(rich->name, poor->name);

	/*
	 * Modules with different names are compared only if neither has a same-named module on the
	 * other side: a program may be called app-old in one recording and app-new in the other.
	 */
	if (!(poor->named + poor->nameless) || !is_from_file(poor) ||
	    (!is_same_name && (rich->has_same_name || poor->has_same_name)))
		return;
	if (is_same_name && poor->nameless && rich->named && !has_all_symbols(poor) &&
	    has_all_symbols(rich)) {
		limits_of(rich)->no_debug_info = limits_of(rich)->only_allowed_symbols = true;
		map_for(slot, &poor->functions)
			interner_add(&rich->symbolizer->allowed_symbols,
				     interner_get(symbols, slot->key));
		add_caveat(
			caveats,
			xasprintf(
				"only one side has symbols for %s, so functions that are unnamed on the other side are compared as a single '(no name)' row; record both with symbols",
				rich->name));
	} else if (has_poorer_function(rich, poor) ||
		   (is_same_name && rich->has_debug_info && lacks_debug_info(poor))) {
		limits_of(rich)->no_debug_info = limits_of(poor)->no_debug_info = true;
		add_caveat(
			caveats,
			xasprintf(
				"only one side has full debug info for %s, so both are compared without its inlined functions and source lines; build both with -g",
				rich->name));
	}
}

void builds_match(struct symbolizer *a, struct symbolizer *b, string_vec *caveats)
{
	SCOPED(build_list_release) build_list first = { 0 }, second = { 0 };
	SCOPED(interner_release) struct interner symbols = { 0 };

	survey(&first, a, &symbols);
	survey(&second, b, &symbols);
	find_same_names(&first, &second);
	find_same_names(&second, &first);
	for (uint32_t id = 1; id < first.count; id++)
		vec_at(&a->limits, id)->no_addresses = !is_common(a->tables, id, b->tables);
	for (uint32_t id = 1; id < second.count; id++)
		vec_at(&b->limits, id)->no_addresses = !is_common(b->tables, id, a->tables);
	vec_for(ours, &first) {
		vec_for(theirs, &second) {
			match_detail(ours, theirs, &symbols, caveats);
			match_detail(theirs, ours, &symbols, caveats);
		}
	}
	homonyms_share(&a->homonyms, &b->homonyms, b->tables);
	homonyms_share(&b->homonyms, &a->homonyms, a->tables);
	symbolizer_forget(a);
	symbolizer_forget(b);
}
