#include "lib/symbol/symbolizer.h"

#include "lib/base/text.h"
#include "lib/symbol/debuginfo.h"
#include "lib/symbol/demangle.h"

#include <inttypes.h>

void symbolizer_init(struct symbolizer *symbolizer, struct tables *tables,
		     struct object_store *objects)
{
	*symbolizer = (struct symbolizer){ .tables = tables, .objects = objects };
}

void symbolizer_forget(struct symbolizer *symbolizer)
{
	vec_release(&symbolizer->locations);
	vec_release(&symbolizer->by_frame);
	vec_release(&symbolizer->readable);
	vec_release(&symbolizer->modules);
	homonyms_forget(&symbolizer->homonyms);
	vec_release(&symbolizer->shown);
	vec_for(queue, &symbolizer->queues)
		vec_release(queue);
	vec_release(&symbolizer->queues);
	map_release(&symbolizer->queue_by_name);
	symbolizer->queued_frames = 0;
}

void symbolizer_release(struct symbolizer *symbolizer)
{
	symbolizer_forget(symbolizer);
	vec_release(&symbolizer->limits);
	interner_release(&symbolizer->allowed_symbols);
	homonyms_release(&symbolizer->homonyms);
	debuginfo_free(MOVE(symbolizer->debuginfo));
	buffer_release(&symbolizer->scratch);
	map_for(slot, &symbolizer->held)
		((struct object *)slot->pointer)->holders--;
	map_release(&symbolizer->held);
}

static struct buffer *scratch(struct symbolizer *symbolizer)
{
	symbolizer->scratch.size = 0;
	return &symbolizer->scratch;
}

/* Rewrites the scratch text, and interns it. */
static uint32_t keep_scratch(struct symbolizer *symbolizer, enum name_kind kind)
{
	if (symbolizer->rewriter.apply)
		symbolizer->rewriter.apply(symbolizer->rewriter.rules, kind, &symbolizer->scratch);
	return interner_add(&symbolizer->tables->strings, buffer_bytes(&symbolizer->scratch));
}

static const char *short_name(const struct tables *tables, uint32_t module)
{
	return module ? path_base(tables_text(tables, tables_module(tables, module)->path))
		      : "[unknown]";
}

static struct module_view *module_view(struct symbolizer *symbolizer, uint32_t module)
{
	struct module_view *view = vec_at(&symbolizer->modules, module);
	struct object_identity identity;

	if (view->dso)
		return view;
	buffer_add_text(scratch(symbolizer), short_name(symbolizer->tables, module));
	view->dso = keep_scratch(symbolizer, NAME_MODULE);
	if (module && tables_module_identity(symbolizer->tables, module, &identity))
		view->object = object_store_find(symbolizer->objects, &identity);
	if (view->object && map_get(&symbolizer->held, view->object->id) == 0) {
		view->object->holders++;
		map_put_pointer(&symbolizer->held, view->object->id, view->object);
	}
	if (view->object && symbolizer->objects->debug_server)
		object_use_server(view->object, symbolizer->objects->debug_server);
	return view;
}

struct object *symbolizer_object(struct symbolizer *symbolizer, uint32_t module)
{
	return module_view(symbolizer, module)->object;
}

/* Ada symbols look like C symbols. Without debug info, check whether the file links GNAT. */
static bool is_ada(struct symbolizer *symbolizer, uint32_t module, uint32_t symbol,
		   const struct debug_location *level)
{
	struct module_view *view = module_view(symbolizer, module);

	if (level->function)
		return level->is_ada;
	if (!view->object || !symbol_may_be_ada(tables_text(symbolizer->tables, symbol)))
		return false;
	if (view->is_ada == ADA_UNKNOWN)
		view->is_ada = object_is_readable(view->object) && object_is_ada(view->object)
				       ? ADA_YES
				       : ADA_NO;
	return view->is_ada == ADA_YES;
}

static uint32_t readable_name(struct symbolizer *symbolizer, uint32_t symbol, bool as_ada)
{
	uint32_t *known = vec_at(&symbolizer->readable, 2 * (size_t)symbol + as_ada);

	if (!*known) {
		(as_ada ? demangle_ada : demangle)(scratch(symbolizer),
						   tables_text(symbolizer->tables, symbol));
		*known = interner_add(&symbolizer->tables->strings,
				      buffer_bytes(&symbolizer->scratch));
	}
	return *known;
}

/* Adds a location for `function`, whose name may be 0. name_locations() sets the shown name. */
static void add_location(struct symbolizer *symbolizer, struct location location,
			 struct function function, const struct debug_location *level)
{
	struct tables *tables = symbolizer->tables;

	location.dso = module_view(symbolizer, function.module)->dso;
	location.named = function.name;
	location.has_debug_info = level->function;
	if (level->file && level->line) {
		location.file = tables_add_text(tables, level->file);
		location.line = level->line;
	}
	if (location.named) {
		struct definition definition = {
			.start = function.start,
			.module = function.module,
			.dso = location.dso,
			.symbol = function.name,
			.name = module_is_managed(tables_module(tables, function.module))
					? function.name
					: readable_name(symbolizer, function.name,
							is_ada(symbolizer, function.module,
							       function.name, level)),
			.is_external = level->is_external,
		};

		if (level->defined_in && level->defined_at) {
			definition.file = tables_add_text(tables, level->defined_in);
			definition.line = level->defined_at;
		}
		location.definition = homonyms_add(&symbolizer->homonyms, tables, &definition);
	} else {
		if (module_is_managed(tables_module(tables, function.module)))
			buffer_add_text(scratch(symbolizer), short_name(tables, function.module));
		else if (vec_at(&symbolizer->limits, function.module)->no_addresses)
			buffer_add_text(scratch(symbolizer), "(no name)");
		else
			buffer_printf(scratch(symbolizer), "%s+0x%" PRIx64,
				      short_name(tables, function.module), function.start);
		location.function = keep_scratch(symbolizer, NAME_FUNCTION);
	}
	vec_push(&symbolizer->locations, location);
}

/* The function that owns the frame, as opposed to the functions inlined into it. */
static struct function outer_function(struct symbolizer *symbolizer, uint32_t frame,
				      const char *from_debug_info)
{
	struct tables *tables = symbolizer->tables;
	struct function function = *tables_frame_function(tables, frame);
	const struct module *module = tables_module(tables, function.module);
	struct object *object = symbolizer_object(symbolizer, function.module);
	struct object_function found;

	/* A debug file may have been installed since the recording. */
	if (!function.name && object &&
	    object_find_function(object, tables_frame_address(tables, frame), &found) &&
	    found.name.size) {
		function.name = interner_add(&tables->strings, found.name);
		function.start = found.range.start;
	}
	if (!function.name && from_debug_info) {
		function.name = tables_add_text(tables, from_debug_info);
		function.start = 0;
	}
	if (vec_at(&symbolizer->limits, function.module)->only_allowed_symbols &&
	    !interner_find(&symbolizer->allowed_symbols, tables_string(tables, function.name)))
		function.name = 0;
	/*
	 * JIT code moves, and kernel modules move between boots, so their addresses identify
	 * nothing.
	 */
	if (function.name && module->kind != MODULE_FILE && !module->build_id)
		function.start = 0;
	return function;
}

/* Returns the debug info for an address, or NULL if there is none or it must not be used. */
static const debug_locations *find_debug_locations(struct symbolizer *symbolizer, uint32_t module,
						   uint64_t elf_addr)
{
	struct object *object = symbolizer_object(symbolizer, module);

	if (!object || vec_at(&symbolizer->limits, module)->no_debug_info ||
	    (symbolizer->may_read_debug_info &&
	     !symbolizer->may_read_debug_info(symbolizer, object)))
		return NULL;
	symbolizer->debuginfo = symbolizer->debuginfo ?: debuginfo_new();

	const debug_locations *levels = debuginfo_find(symbolizer->debuginfo, object, elf_addr);

	return levels->count ? levels : NULL;
}

/* A managed frame carries what debug info would give. */
static void add_managed_location(struct symbolizer *symbolizer, uint32_t frame)
{
	const struct tables *tables = symbolizer->tables;
	struct function function = *tables_frame_function(tables, frame);
	const char *file = tables_text(tables, tables_module(tables, function.module)->path);
	uint32_t offset = tables_frame(tables, frame)->offset;
	struct debug_location level = { .function = tables_text(tables, function.name),
					.file = file,
					.line = offset & ~FRAME_IS_INLINED,
					.defined_in = file,
					.defined_at = MAX(function.start, 1) };

	function.start = 0;
	add_location(symbolizer,
		     (struct location){ .frame = frame, .inlined = offset & FRAME_IS_INLINED },
		     function, &level);
}

static void add_native_locations(struct symbolizer *symbolizer, uint32_t frame)
{
	struct tables *tables = symbolizer->tables;
	uint32_t module = tables_frame_function(tables, frame)->module;
	const debug_locations *levels =
		find_debug_locations(symbolizer, module, tables_frame_address(tables, frame));
	struct debug_location outer = levels ? vec_last(levels) : (struct debug_location){ 0 };

	for (size_t i = native_frame_hidden_inlines(tables_frame(tables, frame));
	     levels && i + 1 < levels->count && !symbolizer->no_inlines; i++) {
		const struct debug_location *level = &levels->items[i];

		if (level->function && *level->function)
			add_location(symbolizer,
				     (struct location){ .frame = frame, .inlined = true },
				     (struct function){
					     .module = module,
					     .name = tables_add_text(tables, level->function) },
				     level);
	}

	struct function function = outer_function(symbolizer, frame, outer.function);
	uint32_t jit_line = jit_function_line(tables, &function, &outer.file);

	if (jit_line) {
		outer.line = jit_line;
		function.name = tables_add_text(tables, tables_text(tables, function.name));
	}
	add_location(symbolizer, (struct location){ .frame = frame }, function, &outer);
}

static void add_locations(struct symbolizer *symbolizer, uint32_t frame)
{
	uint32_t first = symbolizer->locations.count;

	if (module_is_managed(tables_frame_module(symbolizer->tables, frame)))
		add_managed_location(symbolizer, frame);
	else
		add_native_locations(symbolizer, frame);
	*vec_at(&symbolizer->by_frame, frame) =
		(struct location_range){ first, symbolizer->locations.count };
}

/* Appends " [FILE:LINE]". Without DW_AT_decl_line, as in OCaml, uses the entry address's line. */
static void add_suffix(struct symbolizer *symbolizer, const struct definition *d,
		       enum suffix_kind kind)
{
	const debug_locations *entry =
		d->line || !d->start ? NULL : find_debug_locations(symbolizer, d->module, d->start);
	const char *path =
		entry ? vec_last(entry).file ?: "" : tables_text(symbolizer->tables, d->file);
	uint32_t line = entry ? vec_last(entry).line : d->line;
	SCOPED(buffer_release) struct buffer where = { 0 };

	buffer_add_text(&where, kind == SUFFIX_PATH ? path : path_base(path));
	if (!vec_at(&symbolizer->limits, d->module)->no_addresses) {
		if (*path)
			buffer_printf(&where, ":%u", line);
		if (!d->line && d->start)
			buffer_printf(&where, "%s0x%" PRIx64, *path ? " " : "", d->start);
	}
	if (where.size)
		buffer_printf(&symbolizer->scratch, " [%s]", buffer_text(&where));
}

/* Names the locations from `first` on, and renames earlier ones that now need a suffix. */
static void name_locations(struct symbolizer *symbolizer, size_t first)
{
	struct homonyms *homonyms = &symbolizer->homonyms;
	size_t named = symbolizer->shown.count;

	vec_for(id, &homonyms->changed) {
		const struct definition *definition = homonyms_get(homonyms, *id);

		buffer_add_text(scratch(symbolizer),
				tables_text(symbolizer->tables, definition->name));
		if (homonyms_suffix(homonyms, *id))
			add_suffix(symbolizer, definition, homonyms_suffix(homonyms, *id));
		*vec_at(&symbolizer->shown, *id) = keep_scratch(symbolizer, NAME_FUNCTION);
		if (*id < named)
			first = 0;
	}
	homonyms->changed.count = 0;
	for (size_t i = first; i < symbolizer->locations.count; i++) {
		struct location *location = &symbolizer->locations.items[i];

		if (location->definition)
			location->function = symbolizer->shown.items[location->definition];
	}
}

/* Modules with the same short name share a queue, because homonyms are grouped by that name. */
static id_vec *queue_of(struct symbolizer *symbolizer, uint32_t frame)
{
	struct tables *tables = symbolizer->tables;
	uint32_t name = tables_add_text(
		tables, short_name(tables, tables_frame_function(tables, frame)->module));

	if (!map_get(&symbolizer->queue_by_name, name))
		map_put(&symbolizer->queue_by_name, name, symbolizer->queues.count + 1);
	return vec_at(&symbolizer->queues, map_get(&symbolizer->queue_by_name, name) - 1);
}

struct location_range symbolizer_resolve(struct symbolizer *symbolizer, uint32_t frame)
{
	size_t first = symbolizer->locations.count;

	while (symbolizer->queued_frames + 1 < symbolizer->tables->frames.count) {
		id_vec *queue = queue_of(symbolizer, ++symbolizer->queued_frames);

		vec_push(queue, symbolizer->queued_frames);
	}

	id_vec *queue = queue_of(symbolizer, frame);

	if (!frame)
		add_locations(symbolizer, frame);
	vec_for(queued, queue)
		add_locations(symbolizer, *queued);
	queue->count = 0;
	name_locations(symbolizer, first);
	return symbolizer->by_frame.items[frame];
}

uint32_t symbolizer_leaf(struct symbolizer *symbolizer, uint32_t stack)
{
	return symbolizer_locations(symbolizer, tables_stack(symbolizer->tables, stack)->frame)
		.first;
}

void symbolizer_stack(struct symbolizer *symbolizer, uint32_t stack, id_vec *out)
{
	out->count = 0;
	do {
		const struct stack_node *node = tables_stack(symbolizer->tables, stack);
		struct location_range range = symbolizer_locations(symbolizer, node->frame);

		for (uint32_t location = range.first; location < range.end; location++)
			vec_push(out, location);
		stack = node->caller;
	} while (stack);
}

uint32_t symbolizer_source_line(struct symbolizer *symbolizer, uint32_t position)
{
	const struct location *location = &symbolizer->locations.items[position];

	if (!location->file)
		return 0;
	buffer_printf(scratch(symbolizer), "%s:%u", tables_text(symbolizer->tables, location->file),
		      location->line);
	return keep_scratch(symbolizer, NAME_SOURCE_LINE);
}

const char *symbolizer_frame_kind(struct symbolizer *symbolizer, uint32_t frame)
{
	const struct tables *tables = symbolizer->tables;
	struct object *object =
		symbolizer_object(symbolizer, tables_frame_function(tables, frame)->module);
	struct go_function function;

	if (object && object_is_readable(object) &&
	    go_table_find(object_go_table(object), tables_frame_address(tables, frame), &function))
		return "go";
	return module_frame_kind(tables_frame_module(tables, frame)->kind);
}
