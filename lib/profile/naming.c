#include "lib/profile/naming.h"

#include "lib/base/text.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/source.h"

#include <inttypes.h>

void naming_forget(struct naming *naming)
{
	vec_release(&naming->places);
	vec_release(&naming->by_frame);
	vec_release(&naming->readable);
	vec_release(&naming->modules);
}

void naming_release(struct naming *naming)
{
	naming_forget(naming);
	vec_release(&naming->hides_addresses);
	source_index_free(MOVE(naming->sources));
	buffer_release(&naming->scratch);
}

static struct buffer *scratch(struct naming *naming)
{
	naming->scratch.size = 0;
	return &naming->scratch;
}

/* Interns the scratch text as a value of that key. */
static uint32_t keep_scratch(struct naming *naming, enum key_kind kind)
{
	if (naming->rewrites)
		rewrite_list_apply(naming->rewrites, kind, NULL, &naming->scratch);
	return interner_add(&naming->tables->strings, buffer_bytes(&naming->scratch));
}

static const char *short_name(const struct tables *tables, uint32_t module)
{
	return module ? path_base(tables_text(tables, tables_module(tables, module)->path))
		      : "[unknown]";
}

static const struct module_view *module_view(struct naming *naming, uint32_t module)
{
	struct module_view *view = vec_at(&naming->modules, module);
	struct object_identity identity;

	if (view->dso)
		return view;
	buffer_add_text(scratch(naming), short_name(naming->tables, module));
	view->dso = keep_scratch(naming, KEY_DSO);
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

static uint32_t readable_name(struct naming *naming, uint32_t mangled)
{
	uint32_t *known = vec_at(&naming->readable, mangled);

	if (!*known) {
		demangle(scratch(naming), tables_text(naming->tables, mangled));
		*known = keep_scratch(naming, KEY_SYM);
	}
	return *known;
}

/* The place of the function that has the frame, as opposed to those inlined into it. */
static struct place outer_place(struct naming *naming, uint32_t frame, const char *from_debug_info)
{
	struct tables *tables = naming->tables;
	struct function function = *tables_frame_function(tables, frame);
	const struct module_view *module = module_view(naming, function.module);
	struct place place = { .dso = module->dso, .frame = frame };
	struct object_function found;

	/* A debug file may have been installed since the recording. */
	if (!function.name && module->object &&
	    object_find_function(module->object, tables_frame_address(tables, frame), &found))
		function.name = interner_add(&tables->strings, found.name);
	if (!function.name && from_debug_info)
		function.name = tables_add_text(tables, from_debug_info);
	place.named = function.name;
	if (place.named) {
		place.function = readable_name(naming, function.name);
		return place;
	}
	if (*vec_at(&naming->hides_addresses, function.module))
		buffer_add_text(scratch(naming), "(no name)");
	else
		buffer_printf(scratch(naming), "%s+0x%" PRIx64, short_name(tables, function.module),
			      function.start);
	place.function = keep_scratch(naming, KEY_SYM);
	return place;
}

static void add_place(struct naming *naming, struct place place, const struct source_place *source)
{
	if (source->file && source->line) {
		place.file = tables_add_text(naming->tables, source->file);
		place.line = source->line;
	}
	vec_push(&naming->places, place);
}

static void add_places(struct naming *naming, uint32_t frame, const source_places *sources)
{
	struct place outer = outer_place(naming, frame, vec_last(sources).function), inner = outer;

	inner.named = inner.inlined = true;
	for (size_t i = 0; i + 1 < sources->count && !naming->no_inlines; i++) {
		if (!sources->items[i].function)
			continue;
		inner.function = readable_name(
			naming, tables_add_text(naming->tables, sources->items[i].function));
		add_place(naming, inner, &sources->items[i]);
	}
	add_place(naming, outer, &vec_last(sources));
}

struct place_range naming_resolve(struct naming *naming, uint32_t frame)
{
	struct object *object =
		naming_object(naming, tables_frame_function(naming->tables, frame)->module);
	struct place_range range = { .first = naming->places.count };
	const source_places *sources = NULL;

	if (object && (!naming->may_read_source || naming->may_read_source(naming, object))) {
		naming->sources = naming->sources ?: source_index_new();
		sources = source_index_find(naming->sources, object,
					    tables_frame_address(naming->tables, frame));
	}
	if (sources && sources->count)
		add_places(naming, frame, sources);
	else
		vec_push(&naming->places, outer_place(naming, frame, NULL));
	range.end = naming->places.count;
	return *vec_at(&naming->by_frame, frame) = range;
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

static struct value text_value(uint32_t string)
{
	return (struct value){ .kind = VALUE_TEXT, .bits = string };
}

static struct value text_or_null(uint32_t string)
{
	return string ? text_value(string) : (struct value){ 0 };
}

struct value naming_place_value(struct naming *naming, const struct key *key, uint32_t position)
{
	const struct place *place = &naming->places.items[position];

	if (key->kind != KEY_SRCLINE)
		return text_value(key->kind == KEY_DSO ? place->dso : place->function);
	if (!place->file)
		return (struct value){ 0 };
	buffer_printf(scratch(naming), "%s:%u", tables_text(naming->tables, place->file),
		      place->line);
	return text_value(keep_scratch(naming, KEY_SRCLINE));
}

struct value context_value(const struct tables *tables, const struct key *key,
			   const struct context *context)
{
	const struct thread_name *thread = tables_thread(tables, context->thread);

	if (key->kind == KEY_COMM)
		return text_value(thread->comm);
	if (key->kind == KEY_CGROUP)
		return text_or_null(thread->cgroup);
	if (key->kind == KEY_HOST || key->kind == KEY_FILE)
		return text_or_null(key->kind == KEY_HOST ? thread->host : thread->file);
	if (key->kind == KEY_CPU && context->cpu == CPU_UNKNOWN)
		return (struct value){ 0 };
	if (key->kind != KEY_LABEL)
		return (struct value){ .kind = VALUE_SIGNED,
				       .bits = key->kind == KEY_PID   ? thread->pid
					       : key->kind == KEY_TID ? thread->tid
								      : context->cpu };

	uint32_t name =
		context->labels ? interner_find(&tables->strings, bytes_of(key_label(key))) : 0;
	const struct value *label =
		name ? values_find(tables_set(tables, context->labels), name) : NULL;

	return label ? (struct value){ .bits = label->bits, .kind = label->kind, .cut = label->cut }
		     : (struct value){ 0 };
}
