/* Private to lib/event: what the makers of each kind of event share. */
#pragma once

#include "lib/event/event.h"

struct builder {
	struct event_list *list;
	struct event_request request;
	struct marker_search markers;
	unsigned int probes_made;
};

/* Appends an event with what all kinds have. It moves when the next is added. */
struct event *builder_add_event(struct builder *builder, const struct event_spec *spec,
				const char *name, enum event_kind kind);

/* Appends a source that counts the hits of the tracepoint with that id. */
struct event_source *event_add_tracepoint(struct event *event, uint64_t id);

/* Each adds one event for every name that the spec's name matches. */
struct error *builder_add_markers(struct builder *builder, const struct event_spec *spec,
				  const char *pattern);
struct error *builder_add_tracepoints(struct builder *builder, const struct event_spec *spec);
