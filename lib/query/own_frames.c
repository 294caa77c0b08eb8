#include "lib/query/own_frames.h"

#include "lib/query/locks/blame.h"
#include "lib/symbol/system_code.h"

void own_frames_release(struct own_frames *w)
{
	vec_release(&w->by_stack);
}

/* With --wall-clock, the off-CPU event has samples of the clock too. */
static bool ends_in_system(const struct profile *profile, const struct sample_context *context)
{
	enum profile_event_kind kind = profile->events.items[context->event].kind;

	if (kind == PROFILE_OFF_CPU || kind == PROFILE_LOCK_HELD)
		return tables_find_value(&profile->tables, context->labels,
					 kind == PROFILE_OFF_CPU ? OFF_CPU_LABEL
								 : HOLDER_PREFIX OFF_CPU_LABEL);
	return kind >= PROFILE_WAKEUP;
}

/* The frame without the system's functions that are inlined into it, or 0 if nothing is left. */
static uint32_t own_part(struct symbolizer *symbolizer, uint32_t id)
{
	struct tables *tables = symbolizer->tables;
	const struct module *module = tables_frame_module(tables, id);

	if (module->kind == MODULE_KERNEL || module_is_of_system(tables_text(tables, module->path)))
		return 0;

	struct frame frame = *tables_frame(tables, id);
	struct location_range range = symbolizer_locations(symbolizer, id);

	for (uint32_t i = range.first; i < range.end; i++) {
		const struct location *location = &symbolizer->locations.items[i];

		if (function_is_of_system(tables_text(tables, location->function),
					  tables_text(tables, location->file)))
			continue;
		if (i == range.first || frame.offset >> FRAME_OFFSET_BITS)
			return id;
		frame.offset = frame_offset_hiding(frame.offset, i - range.first);
		return table_add(&tables->frames, &frame);
	}
	return 0;
}

static uint32_t find_site(struct symbolizer *symbolizer, uint32_t stack)
{
	struct tables *tables = symbolizer->tables;
	uint32_t in_user_space = 0;

	for (uint32_t id = stack; id; id = tables_stack(tables, id)->caller) {
		struct stack_node node = *tables_stack(tables, id);
		uint32_t own = own_part(symbolizer, node.frame);

		if (own)
			return own == node.frame ? id : tables_push_frame(tables, node.caller, own);
		if (tables_frame_module(tables, node.frame)->kind != MODULE_KERNEL)
			in_user_space = in_user_space ?: id;
	}
	return in_user_space ?: stack;
}

uint32_t own_frames_apply(struct own_frames *w, const struct sample_context *context,
			  uint32_t stack)
{
	if (!w->symbolizer || !stack || !ends_in_system(w->profile, context))
		return stack;
	if (w->generation != w->profile->tables.generation)
		own_frames_release(w);
	w->generation = w->profile->tables.generation;

	uint32_t *known = vec_at(&w->by_stack, stack);

	*known = *known ?: find_site(w->symbolizer, stack);
	return *known;
}
