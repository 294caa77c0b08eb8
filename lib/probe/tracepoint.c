/* The kernel's own tracepoints as events. */
#include "lib/base/text.h"
#include "lib/probe/builder.h"

#include <fnmatch.h>

static struct error *name_field(struct event *event, const struct trace_format *format,
				const struct argument_spec *argument, bool is_kprobe)
{
	const struct expression *expression = &argument->expression;
	const char *field = is_kprobe ? argument->key : expression->root;
	SCOPED(buffer_release) struct buffer names = { 0 };

	if (is_kprobe || (field && !expression->steps.count && !argument->depth &&
			  !argument->type.form && trace_format_offset(format, field))) {
		vec_push(&event->named_fields, (struct named_field){ argument->key, field });
		return NULL;
	}
	trace_format_list_names(format, ", ", &names);
	return error_new(ERROR_USAGE,
			 "the value of '%s' must be a field of %s, without a type; it has %s",
			 argument->key, event->name, names.size ? buffer_text(&names) : "none");
}

struct error *add_tracefs_event(struct probe_builder *b, const struct event_spec *spec,
				const char *shown, const char *system, const char *name,
				bool is_kprobe)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	TRY(tracefs_read_format(&b->set->tracefs, system, name, &text));

	SCOPED(drop_trace_format)
	struct trace_format *format = trace_format_parse(buffer_text(&text));

	if (!format)
		return error_new(
			ERROR_FAILED,
			"libtraceevent cannot read the format of '%s'; choose another tracepoint",
			shown);

	struct event *event = event_builder_add(b->events, spec, shown, EVENT_TRACEPOINT);

	event->format = xstrdup(buffer_text(&text));
	event->is_system_call = !strcmp(system, "raw_syscalls");
	vec_for(argument, &spec->arguments)
		TRY(name_field(event, format, argument, is_kprobe));
	event_add_tracepoint(event, trace_format_id(format));
	return NULL;
}

static struct error *add_tracepoint(struct probe_builder *b, const struct event_spec *spec,
				    const char *name)
{
	SCOPED(drop_memory) char *system = xstrndup(name, strcspn(name, ":"));

	return add_tracefs_event(b, spec, name, system, name + strlen(system) + 1, false);
}

static struct error *unknown_tracepoint(const char *name, const string_vec *all)
{
	struct suggestion near = { .word = name };

	vec_for(candidate, all)
		suggestion_offer(&near, *candidate);
	if (near.best)
		return error_new(
			ERROR_USAGE,
			"unknown tracepoint '%s'; did you mean '%s'? A marker starts with %%", name,
			near.best);
	return error_new(
		ERROR_USAGE,
		"unknown tracepoint '%s'; see 'prof list tracepoint', or write '%%%s' for a marker",
		name, name);
}

struct error *add_tracepoint_events(struct probe_builder *b, const struct event_spec *spec)
{
	SCOPED(string_vec_release) string_vec all = { 0 };
	size_t before = b->events->list->events.count;

	if (spec->file)
		return error_new(
			ERROR_USAGE,
			"'%s' is a kernel tracepoint; @FILE needs a marker, %%provider:name",
			spec->name);
	TRY(tracefs_open(&b->set->tracefs));
	TRY(tracefs_list(&b->set->tracefs, &all));
	vec_for(name, &all)
		if (!fnmatch(spec->name, *name, 0))
			TRY(add_tracepoint(b, spec, *name));
	return b->events->list->events.count > before ? NULL : unknown_tracepoint(spec->name, &all);
}
