/* The third stage. It interns a sample's thread, frames and labels in the profile's tables. */
#include "lib/profile/fieldset.h"
#include "lib/resolve/stages.h"

enum {
	MAX_REMEMBERED_LAYOUTS = 4096
};

static uint32_t intern_thread(struct resolver *r, const struct thread *thread,
			      const struct record *sample)
{
	uint64_t cgroup = sample->sample.cgroup;
	struct tables *tables = r->builder.tables;
	struct thread_name name = { .pid = thread->process->pid,
				    .tid = thread->tid,
				    .comm = tables_add_text(
					    tables, runtimes_name_thread(r->runtimes, thread,
									 sample->time_ns)) };

	if (cgroup)
		name.cgroup = tables_add_text(tables, cgroups_path(&r->machine.cgroups, cgroup,
								   !r->options.objects->origin));
	return table_add(&tables->threads, &name);
}

/* A stack copy that is unwound later needs the mappings that its process had. */
static uint32_t intern_layout(struct resolver *r, const struct address_space *space)
{
	struct tables *tables = r->builder.tables;

	if (r->generation != tables->generation || r->layouts.count > MAX_REMEMBERED_LAYOUTS)
		map_release(&r->layouts);
	r->generation = tables->generation;

	uint32_t layout = map_get(&r->layouts, space->serial);
	SCOPED(drop_vec) VEC(struct region) regions = { 0 };

	if (layout || !space->mappings.count)
		return layout;
	vec_for(m, &space->mappings)
		vec_push(&regions, (struct region){ m->start, m->end, m->bias,
						    stack_builder_module(&r->builder, m->object) });
	layout = interner_add(
		&tables->layouts,
		(struct bytes){ regions.items, regions.count * sizeof(struct region) });
	map_put(&r->layouts, space->serial, layout);
	return layout;
}

static uint32_t intern_stack(struct resolver *r, struct pending_sample *p)
{
	r->inserted.count = 0;
	runtimes_add_frames(r->runtimes, &(struct runtime_sample){
						 .record = &p->record,
						 .attachments = &p->attachments,
						 .space = p->thread->process->space,
						 .is_hit = p->event && event_has_hits(p->event),
						 .frames = p->frames,
						 .depth = p->depth,
						 .context = &p->sample.context,
						 .inserted = &r->inserted,
						 .labels = &p->thread_labels,
					 });
	runtimes_begin_stack(r->runtimes, &p->record);

	uint32_t stack = stack_builder_user(&r->builder, p->frames, p->depth, &r->inserted);

	runtimes_end_stack(r->runtimes, stack);
	return stack_builder_kernel(&r->builder, stack, p->kernel_chain);
}

static uint32_t intern_arguments(struct resolver *r, const struct pending_sample *p)
{
	r->arguments.count = 0;
	for (size_t i = 0; p->arguments && i < p->arguments->count; i++)
		vec_push(&r->arguments, p->arguments->items[i]);
	if (p->task.bits)
		vec_push(&r->arguments, p->task);
	return fieldset_add_arguments(r->builder.tables, &r->arguments);
}

void intern(struct resolver *r, struct pending_sample *p)
{
	const field_list *const later_labels[] = { &p->thread_labels, &p->inherited_labels,
						   &r->options.given_labels };
	struct sample_context *context = &p->sample.context;
	struct tables *tables = r->builder.tables;

	context->thread = intern_thread(r, p->thread, &p->record);
	if (!(p->record.layout->sample_type & PERF_SAMPLE_CPU))
		context->cpu = CPU_UNKNOWN;
	if (p->sample.raw)
		r->raw.layout = intern_layout(r, p->thread->process->space);
	context->stack = context->stack ?: intern_stack(r, p);
	vec_for(analysis, &r->analyses)
		if ((*analysis)->ops->on_interned_stack)
			(*analysis)->ops->on_interned_stack(*analysis, p);
	if (p->arguments || p->task.bits)
		p->sample.arguments = intern_arguments(r, p);
	for (size_t i = 0; i < ARRAY_SIZE(later_labels); i++)
		vec_for(label, later_labels[i])
			vec_push(&p->own_labels, *label);
	fieldset_add_labels(tables, &p->own_labels, context);
}
