/* Private to lib/event: what the makers of each kind of event share. */
#pragma once

#include "lib/event/event.h"
#include "lib/probe/func/image.h"

struct builder {
	struct event_list *list;
	struct event_request request;
	struct marker_search markers;
	struct images images;
	unsigned int probes_made;
	uint32_t callee_groups; /* the numbers that have been given out */
};

/* Appends an event with what all kinds have. It moves when the next is added. */
struct event *builder_add_event(struct builder *builder, const struct event_spec *spec,
				const char *name, enum event_kind kind);

/* Whether the next probe can have the BPF program of lib/probe/hit_program.h. */
bool builder_has_hit_program(struct builder *builder);

/* For an event whose hits can come in a cycle, once its sampling and its weight are set. */
void builder_choose_thinning(struct builder *builder, struct event *event);

/* Sets the period or the frequency that the kernel is to use. */
void event_set_rate(const struct event *event, struct perf_event_attr *attr);

/* Appends a source that counts the hits of the tracepoint with that id. */
struct kernel_event *event_add_tracepoint(struct event *event, uint64_t id);

/* Checks what markers and functions have in common, and opens tracefs. */
struct error *builder_prepare_probes(struct builder *builder, const struct event_spec *spec);

/* Adds a site to one of the event's sources, or to a new one, which then takes over the plan. */
struct error *builder_add_probe(struct builder *builder, struct event *event,
				struct probe_site site, struct fetch_plan *plan);

/* Puts probes on prof itself, and fills in the list's `costs` for the first time, if it can. */
void builder_measure_costs(struct builder *builder);

/* Adds one event for all that match, and for a span without --until, one for their exits. */
struct error *builder_add_functions(struct builder *builder, const struct event_spec *spec);

struct error *builder_add_watchpoint(struct builder *builder, const struct event_spec *spec);

/* Each adds one event for every name that the spec's name matches. */
struct error *builder_add_markers(struct builder *builder, const struct event_spec *spec,
				  const char *pattern);
struct error *builder_add_tracepoints(struct builder *builder, const struct event_spec *spec);
