#include "lib/profile/copier.h"

static uint32_t copy_string(struct table_copier *t, uint32_t id)
{
	return interner_add(&t->to->strings, tables_string(t->from, id));
}

static uint32_t copy_module(struct table_copier *t, uint32_t id)
{
	struct module module = *tables_module(t->from, id);

	module.path = copy_string(t, module.path);
	module.build_id = copy_string(t, module.build_id);
	return id ? table_add(&t->to->modules, &module) : 0;
}

static uint32_t copy_frame(struct table_copier *t, uint32_t id)
{
	uint32_t *known = vec_at(&t->frames, id);

	if (id && !*known) {
		struct frame frame = *tables_frame(t->from, id);
		struct function function = *tables_function(t->from, frame.function);

		function.module = copy_module(t, function.module);
		function.name = copy_string(t, function.name);
		frame.function = table_add(&t->to->functions, &function);
		*known = table_add(&t->to->frames, &frame);
	}
	return *known;
}

static uint32_t copy_stack(struct table_copier *t, uint32_t id)
{
	for (; id && !*vec_at(&t->stacks, id); id = tables_stack(t->from, id)->caller)
		vec_push(&t->path, id);

	uint32_t copy = *vec_at(&t->stacks, id);

	while (t->path.count) {
		id = t->path.items[--t->path.count];
		copy = tables_push_frame(t->to, copy,
					 copy_frame(t, tables_stack(t->from, id)->frame));
		t->stacks.items[id] = copy;
	}
	return copy;
}

uint32_t copier_copy_set(struct table_copier *t, uint32_t id)
{
	uint32_t *known = vec_at(&t->sets, id);

	if (!id || *known)
		return *known;

	struct values old = tables_set(t->from, id);
	SCOPED(drop_memory) struct value *items = xcopy(old.items, old.count * sizeof(*items));

	for (size_t i = 0; i < old.count; i++) {
		items[i].key = copy_string(t, items[i].key);
		if (items[i].kind == VALUE_TEXT)
			items[i].bits = copy_string(t, items[i].bits);
	}
	return *known = tables_add_set(t->to, items, old.count);
}

struct sample_context copier_copy_context(struct table_copier *t,
					  const struct sample_context *context)
{
	struct thread_name thread = *tables_thread(t->from, context->thread);
	struct sample_context copy = *context;

	thread.comm = copy_string(t, thread.comm);
	thread.cgroup = copy_string(t, thread.cgroup);
	thread.host = copy_string(t, thread.host);
	thread.file = copy_string(t, thread.file);
	thread.time = copy_string(t, thread.time);
	copy.thread = table_add(&t->to->threads, &thread);
	copy.duration = 0;
	copy.stack = copy_stack(t, context->stack);
	copy.labels = copier_copy_set(t, context->labels);
	return copy;
}

void copier_release(struct table_copier *t)
{
	vec_release(&t->frames);
	vec_release(&t->stacks);
	vec_release(&t->sets);
	vec_release(&t->path);
}
