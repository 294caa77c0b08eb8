#include "lib/query/trigger.h"

#include "lib/base/text.h"
#include "lib/profile/waits.h"

#include <fnmatch.h>

struct error *triggers_add(struct triggers *t, const char *text)
{
	SCOPED(drop_error) struct error *err = condition_list_add(&t->conditions, text);

	if (err && (*text == '%' || text_starts_with(text, "func:") || !strpbrk(text, "=!<>~"))) {
		vec_push(&t->events, xstrdup(text));
		return NULL;
	}
	if (err)
		return MOVE(err);

	const struct condition *c = &vec_last(&t->conditions);

	if (c->is_percentile || c->key.kind == KEY_HOST || c->key.kind == KEY_FILE)
		return error_new(
			ERROR_USAGE,
			"'%s' can be told only from a finished recording; use a condition on one sample, such as duration>200ms",
			text);
	if (c->key.kind == KEY_LABEL)
		vec_push(&t->fields, xstrdup(key_label(&c->key)));
	return NULL;
}

/* Debug info can take seconds to load, during which samples would be lost. */
static bool never(struct symbolizer *symbolizer UNUSED, struct object *object UNUSED)
{
	return false;
}

static void start_symbolizer(struct triggers *t, struct object_store *objects)
{
	symbolizer_init(&t->symbolizer, &t->profile->tables, objects);
	t->symbolizer.may_read_debug_info = never;
	t->generation = t->profile->tables.generation;
	frame_filter_release(&t->frames);
	t->frames = (struct frame_filter){ .tables = &t->profile->tables,
					   .own_frames = { .symbolizer = &t->symbolizer,
							   .profile = t->profile } };
}

static struct error *find_event(struct triggers *t, const char *wanted)
{
	SCOPED(buffer_release) struct buffer names = { 0 };
	bool is_found = false;

	vec_for(event, &t->profile->events) {
		if (profile_event_is_hidden(event))
			continue;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
		if (strcmp(wanted, event->name) != 0 && fnmatch(wanted, event->name, 0))
			continue;
		*vec_at(&t->by_event, event - t->profile->events.items) = wanted;
		is_found = true;
	}
	if (is_found)
		return NULL;
	return error_new(
		ERROR_USAGE,
		"the trigger '%s' is neither a condition nor one of the events, which are %s; add it with -e, or write a condition such as duration>200ms",
		wanted, buffer_text(&names));
}

struct error *triggers_start(struct triggers *t, struct profile *profile,
			     struct object_store *objects)
{
	t->profile = profile;
	start_symbolizer(t, objects);
	vec_for(event, &t->events)
		TRY(find_event(t, *event));
	vec_for(c, &t->conditions)
		if (key_is_of_source(&c->key))
			return error_new(
				ERROR_USAGE,
				"source lines are not read while recording; name a function, as in --trigger stack=NAME");
	if (condition_list_has(&t->conditions, KEY_DURATION) &&
	    !profile_find_event(profile, PROFILE_SPAN))
		return error_new(
			ERROR_USAGE,
			"a duration is that of a span, and there is none; add one, as in --span func:handle_request");
	return NULL;
}

const char *triggers_test(struct triggers *t, const struct sample *given)
{
	struct tables *tables = &t->profile->tables;
	const char *event = *vec_at(&t->by_event, given->context.event);
	struct sample sample = *given;

	if (event || !t->conditions.count)
		return event;
	if (t->generation != tables->generation) {
		struct object_store *objects = t->symbolizer.objects;

		symbolizer_release(&t->symbolizer);
		start_symbolizer(t, objects);
		condition_list_forget(&t->conditions);
		interner_release(&t->field_names);
	}
	if (t->fields.count && (sample.payload.size || sample.arguments))
		trace_labels_add(&t->trace_labels, t->profile, &t->fields, &sample,
				 &t->field_names);
	/* Only a span that has closed has a duration yet. */
	if (t->profile->events.items[sample.context.event].kind == PROFILE_SPAN)
		sample.context.duration =
			table_add(&tables->durations,
				  &(struct span_duration){ .ns = sample.period, .all = 1 });

	/* A function is the leaf of the stack that a report shows. */
	uint32_t shown = condition_list_has(&t->conditions, KEY_SYM) ||
					 condition_list_has(&t->conditions, KEY_DSO)
				 ? frame_filter_apply_to_context(&t->frames, &sample.context).stack
				 : sample.context.stack;

	vec_for(c, &t->conditions)
		if (condition_list_holds(&(condition_list){ c, 1, 1 }, &t->symbolizer,
					 &sample.context, shown))
			return c->text;
	return NULL;
}

void triggers_release(struct triggers *t)
{
	condition_list_release(&t->conditions);
	string_vec_release(&t->events);
	vec_release(&t->by_event);
	frame_filter_release(&t->frames);
	symbolizer_release(&t->symbolizer);
	trace_labels_release(&t->trace_labels);
	string_vec_release(&t->fields);
	interner_release(&t->field_names);
}
