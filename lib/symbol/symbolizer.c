#include "lib/symbol/symbolizer.h"

#include "lib/base/text.h"
#include "lib/symbol/debuginfo.h"
#include "lib/symbol/demangle.h"

#include <inttypes.h>

void naming_forget(struct naming *naming)
{
	vec_release(&naming->places);
	vec_release(&naming->by_frame);
	vec_release(&naming->readable);
	vec_release(&naming->modules);
	homonyms_forget(&naming->homonyms);
	vec_release(&naming->shown);
	vec_for(queue, &naming->queues)
		vec_release(queue);
	vec_release(&naming->queues);
	map_release(&naming->queue_by_name);
	naming->queued_frames = 0;
}

void naming_release(struct naming *naming)
{
	naming_forget(naming);
	vec_release(&naming->limits);
	interner_release(&naming->allowed_symbols);
	homonyms_release(&naming->homonyms);
	source_index_free(MOVE(naming->sources));
	buffer_release(&naming->scratch);
}

static struct buffer *scratch(struct naming *naming)
{
	naming->scratch.size = 0;
	return &naming->scratch;
}

/* Rewrites the scratch text, and interns it. */
static uint32_t keep_scratch(struct naming *naming, enum name_kind kind)
{
	if (naming->rewriter.apply)
		naming->rewriter.apply(naming->rewriter.rules, kind, &naming->scratch);
	return interner_add(&naming->tables->strings, buffer_bytes(&naming->scratch));
}

static const char *short_name(const struct tables *tables, uint32_t module)
{
	return module ? path_base(tables_text(tables, tables_module(tables, module)->path))
		      : "[unknown]";
}

static struct module_view *module_view(struct naming *naming, uint32_t module)
{
	struct module_view *view = vec_at(&naming->modules, module);
	struct object_identity identity;

	if (view->dso)
		return view;
	buffer_add_text(scratch(naming), short_name(naming->tables, module));
	view->dso = keep_scratch(naming, NAME_MODULE);
	if (module && tables_module_identity(naming->tables, module, &identity))
		view->object = object_store_find(naming->objects, &identity);
	if (view->object && naming->objects->debug_server)
		object_use_server(view->object, naming->objects->debug_server);
	return view;
}

struct object *naming_object(struct naming *naming, uint32_t module)
{
	return module_view(naming, module)->object;
}

/* Ada's symbols look like C's. Without debug info, all that can be told is what the file links. */
static bool is_ada(struct naming *naming, uint32_t module, uint32_t symbol,
		   const struct source_place *source)
{
	struct module_view *view = module_view(naming, module);

	if (source->function)
		return source->is_ada;
	if (!view->object || !symbol_may_be_ada(tables_text(naming->tables, symbol)))
		return false;
	if (view->is_ada == ADA_UNKNOWN)
		view->is_ada = object_is_readable(view->object) && object_is_ada(view->object)
				       ? ADA_YES
				       : ADA_NO;
	return view->is_ada == ADA_YES;
}

static uint32_t readable_name(struct naming *naming, uint32_t symbol, bool as_ada)
{
	uint32_t *known = vec_at(&naming->readable, 2 * (size_t)symbol + as_ada);

	if (!*known) {
		(as_ada ? demangle_ada : demangle)(scratch(naming),
						   tables_text(naming->tables, symbol));
		*known = interner_add(&naming->tables->strings, buffer_bytes(&naming->scratch));
	}
	return *known;
}

/* Adds a place for `function`, whose name is 0 if it has none. name_places() completes it. */
static void add_place(struct naming *naming, struct place place, struct function function,
		      const struct source_place *source)
{
	struct tables *tables = naming->tables;

	place.dso = module_view(naming, function.module)->dso;
	place.named = function.name;
	place.has_debug_info = source->function;
	if (source->file && source->line) {
		place.file = tables_add_text(tables, source->file);
		place.line = source->line;
	}
	if (place.named) {
		struct definition definition = {
			.start = function.start,
			.module = function.module,
			.dso = place.dso,
			.symbol = function.name,
			.name = readable_name(
				naming, function.name,
				is_ada(naming, function.module, function.name, source)),
			.is_external = source->is_external,
		};

		if (source->defined_in && source->defined_at) {
			definition.file = tables_add_text(tables, source->defined_in);
			definition.line = source->defined_at;
		}
		place.definition = homonyms_add(&naming->homonyms, tables, &definition);
	} else {
		if (vec_at(&naming->limits, function.module)->no_addresses)
			buffer_add_text(scratch(naming), "(no name)");
		else
			buffer_printf(scratch(naming), "%s+0x%" PRIx64,
				      short_name(tables, function.module), function.start);
		place.function = keep_scratch(naming, NAME_FUNCTION);
	}
	vec_push(&naming->places, place);
}

/* The function that has the frame, as opposed to those inlined into it. */
static struct function outer_function(struct naming *naming, uint32_t frame,
				      const char *from_debug_info)
{
	struct tables *tables = naming->tables;
	struct function function = *tables_frame_function(tables, frame);
	const struct module *module = tables_module(tables, function.module);
	struct object *object = naming_object(naming, function.module);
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
	if (vec_at(&naming->limits, function.module)->only_allowed_symbols &&
	    !interner_find(&naming->allowed_symbols, tables_string(tables, function.name)))
		function.name = 0;
	/* JIT code moves, and so do kernel modules from one boot to the next. */
	if (function.name && module->kind != MODULE_FILE && !module->build_id)
		function.start = 0;
	return function;
}

/* NULL if there are none. */
static const source_places *find_sources(struct naming *naming, uint32_t module, uint64_t elf_addr)
{
	struct object *object = naming_object(naming, module);

	if (!object || vec_at(&naming->limits, module)->no_debug_info ||
	    (naming->may_read_source && !naming->may_read_source(naming, object)))
		return NULL;
	naming->sources = naming->sources ?: source_index_new();

	const source_places *sources = source_index_find(naming->sources, object, elf_addr);

	return sources->count ? sources : NULL;
}

static void add_places(struct naming *naming, uint32_t frame)
{
	struct tables *tables = naming->tables;
	uint32_t module = tables_frame_function(tables, frame)->module,
		 first = naming->places.count;
	const source_places *sources =
		find_sources(naming, module, tables_frame_address(tables, frame));
	const struct source_place outer = sources ? vec_last(sources) : (struct source_place){ 0 };

	for (size_t i = 0; sources && i + 1 < sources->count && !naming->no_inlines; i++) {
		const struct source_place *source = &sources->items[i];

		if (source->function && *source->function)
			add_place(naming, (struct place){ .frame = frame, .inlined = true },
				  (struct function){
					  .module = module,
					  .name = tables_add_text(tables, source->function) },
				  source);
	}
	add_place(naming, (struct place){ .frame = frame },
		  outer_function(naming, frame, outer.function), &outer);
	*vec_at(&naming->by_frame, frame) = (struct place_range){ first, naming->places.count };
}

/* Without a line of definition, there may still be one for the first instruction, as in OCaml. */
static void add_suffix(struct naming *naming, const struct definition *d, enum suffix_kind kind)
{
	const source_places *entry =
		d->line || !d->start ? NULL : find_sources(naming, d->module, d->start);
	const char *path =
		entry ? vec_last(entry).file ?: "" : tables_text(naming->tables, d->file);
	uint32_t line = entry ? vec_last(entry).line : d->line;
	SCOPED(buffer_release) struct buffer where = { 0 };

	buffer_add_text(&where, kind == SUFFIX_PATH ? path : path_base(path));
	if (!vec_at(&naming->limits, d->module)->no_addresses) {
		if (*path)
			buffer_printf(&where, ":%u", line);
		if (!d->line && d->start)
			buffer_printf(&where, "%s0x%" PRIx64, *path ? " " : "", d->start);
	}
	if (where.size)
		buffer_printf(&naming->scratch, " [%s]", buffer_text(&where));
}

/* Names the places from `first` on, and earlier ones whose function has since got a suffix. */
static void name_places(struct naming *naming, size_t first)
{
	struct homonyms *homonyms = &naming->homonyms;
	size_t named = naming->shown.count;

	vec_for(id, &homonyms->changed) {
		const struct definition *definition = homonyms_get(homonyms, *id);

		buffer_add_text(scratch(naming), tables_text(naming->tables, definition->name));
		if (homonyms_suffix(homonyms, *id))
			add_suffix(naming, definition, homonyms_suffix(homonyms, *id));
		*vec_at(&naming->shown, *id) = keep_scratch(naming, NAME_FUNCTION);
		if (*id < named)
			first = 0;
	}
	homonyms->changed.count = 0;
	for (size_t i = first; i < naming->places.count; i++) {
		struct place *place = &naming->places.items[i];

		if (place->definition)
			place->function = naming->shown.items[place->definition];
	}
}

/* Modules of one name share a queue, as they share their homonyms. */
static id_vec *queue_of(struct naming *naming, uint32_t frame)
{
	struct tables *tables = naming->tables;
	uint32_t name = tables_add_text(
		tables, short_name(tables, tables_frame_function(tables, frame)->module));

	if (!map_get(&naming->queue_by_name, name))
		map_put(&naming->queue_by_name, name, naming->queues.count + 1);
	return vec_at(&naming->queues, map_get(&naming->queue_by_name, name) - 1);
}

struct place_range naming_resolve(struct naming *naming, uint32_t frame)
{
	size_t first = naming->places.count;

	while (naming->queued_frames + 1 < naming->tables->frames.count) {
		id_vec *queue = queue_of(naming, ++naming->queued_frames);

		vec_push(queue, naming->queued_frames);
	}

	id_vec *queue = queue_of(naming, frame);

	if (!frame)
		add_places(naming, frame);
	vec_for(queued, queue)
		add_places(naming, *queued);
	queue->count = 0;
	name_places(naming, first);
	return naming->by_frame.items[frame];
}

uint32_t naming_leaf(struct naming *naming, uint32_t stack)
{
	return naming_of(naming, tables_stack(naming->tables, stack)->frame).first;
}

void naming_stack(struct naming *naming, uint32_t stack, id_vec *out)
{
	out->count = 0;
	do {
		const struct stack_node *node = tables_stack(naming->tables, stack);
		struct place_range range = naming_of(naming, node->frame);

		for (uint32_t place = range.first; place < range.end; place++)
			vec_push(out, place);
		stack = node->caller;
	} while (stack);
}

uint32_t symbolizer_source_line(struct naming *naming, uint32_t position)
{
	const struct place *place = &naming->places.items[position];

	if (!place->file)
		return 0;
	buffer_printf(scratch(naming), "%s:%u", tables_text(naming->tables, place->file),
		      place->line);
	return keep_scratch(naming, NAME_SOURCE_LINE);
}
