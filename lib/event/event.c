#include "lib/event/event.h"

void event_set_unit(struct event *event, const char *name)
{
	event->unit_name = name;
	event->unit = unit_from_name(name);
}

const struct event *event_list_find(const struct event_list *list, enum event_kind kind)
{
	vec_for(event, &list->events)
		if (event->kind == kind)
			return event;
	return NULL;
}

bool event_list_has_probes(const struct event_list *list)
{
	return event_list_find(list, EVENT_MARKER) || event_list_find(list, EVENT_FUNCTION);
}

bool event_list_stores_labels(const struct event_list *list)
{
	vec_for(event, &list->events)
		if (event->stores_labels)
			return true;
	return false;
}

const struct event *event_list_opener(const struct event_list *list, const struct event *event)
{
	vec_for(opener, &list->events)
		if (opener->use == USE_OPEN && opener->span == event->span)
			return opener;
	return event;
}

void event_drop_kernel_events(struct event *event)
{
	vec_for(kernel_event, &event->kernel_events)
		vec_release(&kernel_event->cpus);
	vec_release(&event->kernel_events);
}

void event_release(struct event *event)
{
	event_drop_kernel_events(event);
	vec_release(&event->named_fields);
	free(event->name);
	free(event->filter);
	free(event->format);
}

void event_list_release(struct event_list *list)
{
	vec_for(event, &list->events)
		event_release(event);
	vec_release(&list->events);
}
