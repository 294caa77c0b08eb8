#include "lib/query/frames.h"

#include "lib/profile/waits.h"

static const char *const names[SHOW_END] = {
	[SHOW_DEFAULT] = "mixed", [SHOW_MIXED] = "mixed",     [SHOW_ALL] = "all",
	[SHOW_NATIVE] = "native", [SHOW_MANAGED] = "managed",
};

struct error *frames_choice_parse(const char *text, enum frames_choice *out)
{
	for (*out = SHOW_MIXED; *out < SHOW_END; ++*out)
		if (!strcmp(text, names[*out]))
			return NULL;
	return error_new(ERROR_USAGE,
			 "'%s' is not a choice of frames; use mixed, all, native or managed", text);
}

const char *frames_choice_name(enum frames_choice choice)
{
	return names[choice];
}

enum frames_choice frames_choice_next(enum frames_choice choice)
{
	return choice + 1 == SHOW_END ? SHOW_MIXED : MAX(choice, SHOW_MIXED) + 1;
}

bool tables_have_managed_frames(const struct tables *tables)
{
	for (uint32_t id = 1; id < tables->modules.count; id++)
		if (module_is_managed(tables_module(tables, id)))
			return true;
	return false;
}

void frame_filter_release(struct frame_filter *f)
{
	vec_release(&f->by_stack);
	vec_release(&f->path);
	own_frames_release(&f->own_frames);
}

/* False if the filter would change no stack, as in most recordings. */
static bool has_work(struct frame_filter *f)
{
	if (f->generation != f->tables->generation) {
		frame_filter_release(f);
		*f = (struct frame_filter){ .tables = f->tables,
					    .choice = f->choice,
					    .no_inlines = f->no_inlines,
					    .own_frames = f->own_frames,
					    .generation = f->tables->generation };
	}
	while (f->modules_seen < f->tables->modules.count)
		f->has_managed |= module_is_managed(tables_module(f->tables, f->modules_seen++));
	return f->choice == SHOW_MANAGED ||
	       ((f->choice != SHOW_ALL || f->no_inlines) && f->has_managed);
}

static uint32_t push_if_shown(const struct frame_filter *f, uint32_t stack, uint32_t frame)
{
	const struct module *module = tables_frame_module(f->tables, frame);
	const struct stack_node *top = tables_stack(f->tables, stack);

	if (!module_is_managed(module)) {
		bool is_hidden = f->choice == SHOW_MANAGED ||
				 (f->choice <= SHOW_MIXED && module->is_interpreter);

		return is_hidden ? stack : tables_push_frame(f->tables, stack, frame);
	}
	if (f->choice == SHOW_NATIVE ||
	    (f->no_inlines && (tables_frame(f->tables, frame)->offset & FRAME_IS_INLINED)))
		return stack;
	/* JIT-compiled code, or a trampoline of python -X perf, is the same call once more. */
	if (stack && f->choice != SHOW_ALL &&
	    tables_frame_module(f->tables, top->frame)->kind == MODULE_ANONYMOUS)
		stack = top->caller;
	return tables_push_frame(f->tables, stack, frame);
}

uint32_t frame_filter_apply(struct frame_filter *f, uint32_t stack)
{
	uint32_t id = stack;

	if (!has_work(f))
		return stack;
	for (; id && !vec_at(&f->by_stack, id)->is_known; id = tables_stack(f->tables, id)->caller)
		vec_push(&f->path, id);

	struct filtered_stack result = *vec_at(&f->by_stack, id);

	while (f->path.count) {
		id = f->path.items[--f->path.count];

		uint32_t frame = tables_stack(f->tables, id)->frame;

		result.is_known = true;
		result.has_managed |= module_is_managed(tables_frame_module(f->tables, frame));
		result.needs_native |= tables_frame_module(f->tables, frame)->kind >= MODULE_JAVA;
		result.stack = push_if_shown(f, result.stack, frame);
		f->by_stack.items[id] = result;
	}
	if (result.has_managed)
		return result.stack;
	return f->choice == SHOW_MANAGED
		       ? tables_add_placeholder(f->tables, "[native]", "[no managed frames]")
		       : stack;
}

struct sample_context frame_filter_apply_to_context(struct frame_filter *f,
						    const struct sample_context *whole)
{
	struct sample_context context = *whole;

	context.stack = frame_filter_apply(f, whole->stack);
	if (f->choice <= SHOW_MIXED)
		context.stack = own_frames_apply(&f->own_frames, whole, context.stack);
	/* Whether an interpreter's frames are missing does not depend on where the native ones
	 * stop. */
	if (f->choice == SHOW_MANAGED && context.stack_end != STACK_MANAGED_CUT &&
	    context.stack_end != STACK_NOT_RECORDED &&
	    vec_at(&f->by_stack, whole->stack)->has_managed &&
	    !vec_at(&f->by_stack, whole->stack)->needs_native)
		context.stack_end = STACK_COMPLETE;
	return context;
}

void frame_filter_apply_to_slice(struct frame_filter *f, struct slice *slice)
{
	bool may_trim = f->own_frames.symbolizer &&
			(profile_find_event(f->own_frames.profile, PROFILE_OFF_CPU) ||
			 profile_find_event(f->own_frames.profile, PROFILE_HEAP_ALLOC));

	if ((!has_work(f) && !may_trim) || !slice->buckets.count)
		return;

	const struct aggregate *whole = slice->aggregate;
	struct aggregate *shown = xmalloc(sizeof(*shown));
	uint32_t event = aggregate_context(whole, slice->buckets.items[0])->event;

	aggregate_init(shown, whole->keeps_cpu);
	vec_for(bucket, &slice->buckets) {
		struct sample_context context =
			frame_filter_apply_to_context(f, aggregate_context(whole, *bucket));

		aggregate_add(shown, &context, whole->weights.items[*bucket]);
	}
	slice_release(slice);
	slice_init(slice, shown, event, NULL, NULL);
	slice->own_aggregate = shown;
}
