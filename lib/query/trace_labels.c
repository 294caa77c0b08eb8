#include "lib/query/trace_labels.h"

#include "lib/profile/fieldset.h"

void trace_labels_add(struct trace_labels *t, struct profile *profile, const string_vec *wanted,
		      struct sample *sample, struct interner *keys)
{
	struct event_format *event = vec_at(&t->formats, sample->context.event);
	bool is_first = !event->is_known;

	if (is_first)
		event->format = trace_format_parse(
			profile->events.items[sample->context.event].format ?: "");
	event->is_known = true;
	if (!event->format)
		return;
	t->fields.count = t->labels.count = 0;
	/* If merged recordings differ in a format, the fields have become arguments already. */
	if (sample->payload.size)
		trace_format_decode(event->format, sample->payload, &t->fields);
	else
		fieldset_list(&profile->tables, sample->arguments, &t->fields);
	fieldset_list(&profile->tables, sample->context.labels, &t->labels);
	vec_for(field, &t->fields) {
		if (is_first)
			interner_add(keys, field->key);
		if (!wanted || string_vec_contains(wanted, field->key.data))
			vec_push(&t->labels, *field);
	}
	fieldset_add_labels(&profile->tables, &t->labels, &sample->context);
}

void trace_labels_release(struct trace_labels *t)
{
	vec_for(event, &t->formats)
		trace_format_free(event->format);
	vec_release(&t->formats);
	vec_release(&t->fields);
	vec_release(&t->labels);
}
