/* Sends each record to the stages, the analyses and the runtimes. */
#include "lib/resolve/resolver.h"
#include "lib/arch/host.h"
#include "lib/resolve/stages.h"

void resolver_add_analysis(struct resolver *r, struct analysis *analysis)
{
	vec_push(&r->analyses, analysis);
}

struct held_sample *resolver_hold(struct resolver *r, struct pending_sample *p)
{
	resolver_read_labels(r, p);

	struct record record = p->record;

	record.sample.raw = p->sample.payload;

	size_t record_size = record_copy_size(&record), count = p->thread_labels.count;
	size_t size = record_size + fields_size(p->thread_labels.items, count), attached = 0;

	for (int type = 0; type < ATTACHMENT_TYPES; type++)
		attached += p->attachments.by_type[type].size;

	struct held_sample *held = xmalloc(sizeof(*held) + size + attached);
	char *room = (char *)(held + 1);

	*held = (struct held_sample){
		.record = record_copy(room, &record),
		.event = p->event,
		.attachments = p->attachments,
		.labels = fields_copy_to(room + record_size, p->thread_labels.items, count),
		.label_count = count,
		.labels_state = p->sample.context.labels_state,
		.lost_stack = p->lost_stack,
	};
	for (int type = 0; type < ATTACHMENT_TYPES; type++) {
		struct bytes *data = &held->attachments.by_type[type];

		if (data->size)
			data->data = memcpy(room + size, data->data, data->size);
		size += data->size;
	}
	return held;
}

struct pending_sample *resolver_begin(struct resolver *r, const struct event *event,
				      const struct record *record)
{
	pending_begin(r, &r->resumed, event, record);
	return &r->resumed;
}

bool resolver_is_last_thread(struct resolver *r, const struct record *exit)
{
	const struct process *process = map_get_pointer(&r->machine.processes, exit->pid);

	return !process || process->living <= 1;
}

void resolver_read_sleeper(struct resolver *r, struct pending_sample *p)
{
	runtimes_read_sleeper(r->runtimes, p->thread, &p->attachments);
}

struct pending_sample *resolver_resume(struct resolver *r, const struct held_sample *held)
{
	struct pending_sample *p = resolver_begin(r, held->event, held->record);

	for (size_t i = 0; i < held->label_count; i++)
		vec_push(&p->thread_labels, held->labels[i]);
	p->has_thread_labels = true;
	p->attachments = held->attachments;
	p->sample.context.labels_state = held->labels_state;
	p->lost_stack = held->lost_stack;
	p->sample.payload = held->record->sample.raw;
	return p;
}

static void read_scope_labels(struct resolver *r, struct pending_sample *p)
{
	struct unwound unwound = p->unwound;

	/* The frames of a stack that is kept for later are searched then. */
	if (p->sample.raw || !scopes_are_announced(&r->scopes, p->thread->process->space))
		return;
	if (!unwound.depth && p->sample.context.stack_end != STACK_NO_USER_STACK)
		unwound.end = STACK_NOT_RECORDED;
	if (!scopes_read(&r->scopes, p->record.sample.stack, &unwound, &p->own_labels))
		p->sample.context.labels_state = LABELS_UNREAD;
}

struct error *resolver_emit(struct resolver *r, struct pending_sample *p)
{
	resolver_read_labels(r, p);
	resolver_unwind(r, p);
	read_scope_labels(r, p);
	vec_for(analysis, &r->analyses)
		if ((*analysis)->ops->on_stack)
			(*analysis)->ops->on_stack(*analysis, p);
	intern(r, p);
	return r->options.sink->take(r->options.sink, &p->sample);
}

static struct error *take_sample(struct resolver *r, const struct record *record)
{
	struct pending_sample *p = &r->current;

	assemble(r, p, record);
	vec_for(analysis, &r->analyses)
		if ((*analysis)->ops->on_sample && !p->is_consumed)
			TRY((*analysis)->ops->on_sample(*analysis, p));
	if (!p->is_consumed)
		TRY(resolver_emit(r, p));
	vec_for(analysis, &r->analyses)
		if ((*analysis)->ops->after_sample)
			(*analysis)->ops->after_sample(*analysis, p);
	return NULL;
}

static void announce_mapping(struct resolver *r, const struct record *mmap)
{
	const struct process *process = map_get_pointer(&r->machine.processes, mmap->pid);
	const struct mapping *mapping =
		process ? space_find(process->space, mmap->mmap.start) : NULL;

	vec_for(analysis, &r->analyses)
		if (mapping && (*analysis)->ops->on_mapping)
			(*analysis)->ops->on_mapping(*analysis, mapping);
}

static struct error *take_record(struct record_sink *input, const struct record *record)
{
	struct resolver *r = CONTAINER_OF(input, struct resolver, input);
	bool is_live = r->options.events, is_sample = record->kind == RECORD_SAMPLE;

	if (is_sample && record->layout->role != ROLE_ATTACHMENT &&
	    record->layout->role != ROLE_STACK)
		return take_sample(r, record);
	if (is_live)
		assemble_keep(r, record);
	vec_for(analysis, &r->analyses)
		if ((*analysis)->ops->on_record)
			TRY((*analysis)->ops->on_record(*analysis, record));
	if (attachment_of(record).type >= ATTACHMENT_CODE)
		runtimes_on_attachment(
			r->runtimes, machine_thread(&r->machine, record->pid, record->tid)->process,
			attachment_of(record));
	if (is_sample || (is_live && record_repeats_sideband(record)))
		return NULL;
	machine_apply(&r->machine, record);
	if (record->kind == RECORD_MMAP)
		announce_mapping(r, record);
	kernel_names_apply(&r->builder.kernel, record);
	runtimes_on_record(r->runtimes, &r->machine, record);
	if (r->options.thread_labels)
		thread_labels_apply(r->options.thread_labels, &r->machine, record);
	return is_live ? NULL : machine_check_size(&r->machine);
}

struct error *resolver_advance(struct resolver *r, uint64_t now_ns, bool at_end)
{
	vec_for(analysis, &r->analyses)
		if ((*analysis)->ops->flush)
			TRY((*analysis)->ops->flush(*analysis, now_ns, at_end));
	return NULL;
}

void resolver_collect_names(struct resolver *r, bool is_last)
{
	runtimes_flush(r->runtimes, is_last);
}

static void forget_object(void *resolver, const struct object *object)
{
	struct resolver *r = resolver;

	unwinder_forget(r->unwinder, object);
	stack_builder_forget(&r->builder, object);
	if (r->options.thread_labels)
		registry_forget_object(&r->options.thread_labels->registry, object);
}

void resolver_sweep(struct resolver *r)
{
	machine_sweep(&r->machine);
	object_store_sweep(r->options.objects, forget_object, r);
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *r = xmalloc(sizeof(*r));
	const struct recording_origin *origin = options->objects->origin;
	struct runtimes *runtimes = runtimes_new(&(struct runtime_context){
		.profile = options->profile,
		.objects = options->objects,
		.programs = options->programs,
		.variables = options->variables,
		.no_managed_frames = options->no_managed_frames,
		.defers_unwinding = options->defers_unwinding,
		.keeps_late_names = options->keeps_late_names,
	});

	*r = (struct resolver){
		.input.take = take_record,
		.options = *options,
		.runtimes = runtimes,
		.unwinder = runtimes_new_unwinder(runtimes, options->unwinder),
		.preview.take = preview_stacks,
		.pool = pool_new(options->workers),
		.elf_machine = origin ? origin->machine : HOST_MACHINE,
		.builder = { .tables = &options->profile->tables, .runtimes = runtimes },
	};
	machine_init(&r->machine, options->objects);
	kernel_names_init(&r->builder.kernel, origin, options->kernel_lookup);
	return r;
}

static void pending_release(struct pending_sample *p)
{
	vec_release(&p->own_labels);
	vec_release(&p->thread_labels);
	vec_release(&p->inherited_labels);
}

void resolver_free(struct resolver *r)
{
	if (!r)
		return;
	vec_for(analysis, &r->analyses)
		(*analysis)->ops->free(*analysis);
	vec_release(&r->analyses);
	runtimes_free(r->runtimes);
	machine_release(&r->machine);
	pending_release(&r->current);
	pending_release(&r->resumed);
	attachment_store_release(&r->attachments);
	vec_for(copy, &r->stack_records)
		buffer_release(copy);
	vec_release(&r->stack_records);
	pool_free(r->pool);
	unwinder_free(r->unwinder);
	vec_release(&r->chain_frames);
	scopes_release(&r->scopes);
	stack_builder_release(&r->builder);
	vec_release(&r->inserted);
	vec_release(&r->arguments);
	map_release(&r->layouts);
	free(r);
}

struct runtimes *resolver_runtimes(struct resolver *r)
{
	return r->runtimes;
}

struct record_preview *resolver_preview(struct resolver *r)
{
	return &r->preview;
}

struct record_sink *resolver_input(struct resolver *r)
{
	return &r->input;
}

struct work_stats resolver_stats(const struct resolver *r)
{
	const struct unwind_stats *rules = unwinder_stats(r->unwinder);
	const struct object_store *objects = r->options.objects;

	return (struct work_stats){ objects->opened, objects->reused, rules->rule_hits,
				    rules->rule_misses };
}
