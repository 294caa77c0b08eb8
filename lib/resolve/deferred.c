#include "lib/resolve/deferred.h"

#include "lib/profile/fieldset.h"

static const struct address_space *space_of(struct deferred *d, uint32_t layout)
{
	struct address_space **space = vec_at(&d->spaces, layout);

	if (*space)
		return *space;

	struct bytes bytes = interner_get(&d->builder.tables->layouts, layout);
	const struct region *regions = bytes.data;
	struct object_identity identity;

	*space = space_new();
	for (size_t i = 0; i < bytes.size / sizeof(*regions); i++) {
		tables_module_identity(d->builder.tables, regions[i].module, &identity);
		space_map(space,
			  (struct mapping){ regions[i].start, regions[i].end, regions[i].bias,
					    object_store_find(d->objects, &identity) });
	}

	return *space;
}

/* The recorded frames, the user leaf and the kernel's, have names even where the file is gone. */
static uint32_t put_recorded_on_top(struct deferred *d, uint32_t callers, uint32_t recorded)
{
	struct tables *tables = d->builder.tables;

	d->recorded.count = 0;
	for (; recorded; recorded = tables_stack(tables, recorded)->caller)
		vec_push(&d->recorded, tables_stack(tables, recorded)->frame);
	while (d->recorded.count)
		callers =
			tables_push_frame(tables, callers, d->recorded.items[--d->recorded.count]);
	return callers;
}

static void add_scope_labels(struct deferred *d, const struct raw_stack *raw,
			     const struct unwound *unwound, struct sample_context *context)
{
	struct tables *tables = d->builder.tables;

	d->labels.count = 0;
	if (!scopes_read(&d->scopes, raw->state.stack, unwound, &d->labels))
		context->labels_state = LABELS_UNREAD;
	fieldset_list(tables, context->labels, &d->labels);
	fieldset_add_labels(tables, &d->labels, context);
}

static void walk_ahead(struct deferred *d, const struct raw_stack *stacks, size_t count)
{
	unwinder_begin_batch(d->unwinder);
	if (!d->pool || pool_size(d->pool) == 1 || count < 2 * (size_t)STACKS_PER_WORKER)
		return;
	for (size_t i = 0; i < count; i++)
		unwinder_add_to_batch(d->unwinder, space_of(d, stacks[i].layout), &stacks[i].state);
	unwinder_run_batch(d->unwinder, d->pool);
}

static struct error *deferred_take(struct sample_sink *sink, const struct sample *given)
{
	struct deferred *d = CONTAINER_OF(sink, struct deferred, sink);

	if (!given->raw)
		return d->next->take(d->next, given);
	if (given->raw->starts_batch)
		walk_ahead(d, given->raw->upcoming, given->raw->upcoming_count);

	const struct address_space *space = space_of(d, given->raw->layout);
	struct user_state state = given->raw->state;

	runtimes_before_unwind(d->builder.runtimes, space, 0, &state);

	struct unwound unwound = unwind(d->unwinder, space, &state);
	struct sample sample = *given;

	sample.raw = NULL;
	sample.context.stack_end = unwound.end;
	if (scopes_are_announced(&d->scopes, space))
		add_scope_labels(d, given->raw, &unwound, &sample.context);
	if (unwound.depth)
		sample.context.stack = put_recorded_on_top(
			d,
			stack_builder_user(&d->builder, unwound.frames + 1, unwound.depth - 1,
					   &(inserted_frames){ 0 }),
			given->context.stack);
	return d->next->take(d->next, &sample);
}

void deferred_init(struct deferred *d, struct profile *profile, struct object_store *objects,
		   enum unwinder_kind kind, struct sample_sink *next)
{
	*d = (struct deferred){ .sink = { deferred_take },
				.next = next,
				.objects = objects,
				.builder.tables = &profile->tables };
	d->builder.runtimes =
		runtimes_new(&(struct runtime_context){ .profile = profile, .objects = objects });
	d->unwinder = runtimes_new_unwinder(d->builder.runtimes, kind);
}

void deferred_release(struct deferred *d)
{
	vec_for(space, &d->spaces)
		space_free(*space);
	vec_release(&d->spaces);
	runtimes_free(d->builder.runtimes);
	vec_release(&d->recorded);
	vec_release(&d->labels);
	scopes_release(&d->scopes);
	stack_builder_release(&d->builder);
	pool_free(d->pool);
	unwinder_free(d->unwinder);
}
