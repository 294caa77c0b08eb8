/* Decodes the named arguments of tracepoints and kprobes, and names system calls. */
#include "lib/analysis/analyses.h"
#include "lib/arch/syscalls.h"
#include "lib/record/trace_format.h"

#include <inttypes.h>

struct tracepoint_analysis {
	struct analysis analysis;
	VEC(struct trace_format *) formats; /* by event, once they are needed */
	field_list fields, arguments;
	char unknown_call[32];
};

static const struct field *find_field(const field_list *fields, const char *name)
{
	vec_for(field, fields)
		if (bytes_equal(field->key, bytes_of(name)))
			return field;
	return NULL;
}

/* A 32-bit program numbers its system calls differently. */
static bool has_host_abi(const struct address_space *space)
{
	vec_for(mapping, &space->mappings)
		if (mapping->object->file)
			return mapping->object->file->header.e_ident[EI_CLASS] == ELFCLASS64;
	return true;
}

static void name_system_call(struct tracepoint_analysis *t, struct pending_sample *p)
{
	const struct field *id = find_field(&t->fields, "id");

	if (!id)
		return;
	p->hit_name = has_host_abi(p->thread->process->space) ? host_syscall_name(id->bits) : NULL;
	if (!p->hit_name) {
		snprintf(t->unknown_call, sizeof(t->unknown_call), "syscall %" PRId64,
			 (int64_t)id->bits);
		p->hit_name = t->unknown_call;
	}
	vec_push(&p->thread_labels, text_field("syscall", p->hit_name));
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct tracepoint_analysis *t =
		CONTAINER_OF(analysis, struct tracepoint_analysis, analysis);
	const struct event *event = p->event;

	if (event->kind != EVENT_TRACEPOINT ||
	    (!event->named_fields.count && !event->is_system_call))
		return NULL;

	struct trace_format **format = vec_at(&t->formats, p->sample.context.event);

	*format = *format ?: trace_format_parse(event->format);
	t->fields.count = t->arguments.count = 0;
	trace_format_decode(*format, p->record.sample.raw, &t->fields);
	if (event->is_system_call)
		name_system_call(t, p);
	vec_for(named, &event->named_fields) {
		struct field argument = *find_field(&t->fields, named->field);

		argument.key = bytes_of(named->key);
		vec_push(&t->arguments, argument);
		if (event->use == USE_SAMPLE)
			vec_push(&p->own_labels, argument);
	}
	p->arguments = &t->arguments;
	return NULL;
}

static void analysis_free(struct analysis *analysis)
{
	struct tracepoint_analysis *t =
		CONTAINER_OF(analysis, struct tracepoint_analysis, analysis);

	vec_for(format, &t->formats)
		trace_format_free(*format);
	vec_release(&t->formats);
	vec_release(&t->fields);
	vec_release(&t->arguments);
	free(t);
}

struct analysis *tracepoint_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_sample = on_sample, .free = analysis_free };

	if (!event_list_find(context->events, EVENT_TRACEPOINT))
		return NULL;

	struct tracepoint_analysis *t = xmalloc(sizeof(*t));

	*t = (struct tracepoint_analysis){ .analysis = { &ops } };
	return &t->analysis;
}
