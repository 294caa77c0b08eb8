/* What the builders of markers, functions, watchpoints and tracepoints share. */
#pragma once

#include "lib/event/builder.h"
#include "lib/probe/func/image.h"
#include "lib/probe/hit_loader.h"
#include "lib/probe/marker.h"

struct probe_request {
	struct marker_search markers;
	void (*demangle)(struct buffer *out, const char *name);
	struct hit_program *hit_program; /* loaded if a probe needs it; NULL for no BPF */
};

struct probe_builder {
	struct event_builder *events;
	struct probe_set *set;
	const struct probe_request *request;
	struct marker_search markers;
	struct images images;
	struct debuginfo *debuginfo;
	uint32_t callee_groups;	  /* the last `callee_group` number that was used */
	struct map side_counters; /* their file offsets, by the descriptor and offset of their
				     uprobes */
};

/* Whether the next uprobe can have the BPF program of lib/probe/hit_program.h. */
bool probe_builder_has_bpf(struct probe_builder *builder);

/* Checks what markers and functions have in common, and opens tracefs. */
struct error *probe_builder_prepare(struct probe_builder *builder, const struct event_spec *spec);

/* Adds a site to one of the event's uprobes, or to a new one, which then takes over the plan. */
struct error *probe_builder_add_site(struct probe_builder *builder, struct event *event,
				     struct probe_site site, struct fetch_plan *plan);

/*
 * Puts two uprobes on prof itself, and makes the first measurement of the set's `costs`. A failure
 * leaves them 0.
 */
void probe_builder_measure_costs(struct probe_builder *builder);

/*
 * Adds one event for all functions that match. For a span without --until, it also adds events for
 * their exits.
 */
struct error *add_function_events(struct probe_builder *builder, const struct event_spec *spec);

/* The same for a function of the kernel. */
struct error *add_kernel_function_events(struct probe_builder *builder,
					 const struct event_spec *spec);
bool kernel_has_function(const char *name);

/* Adds the event `shown` for a tracepoint or a kprobe, whose fields are named by its keys. */
struct error *add_tracefs_event(struct probe_builder *builder, const struct event_spec *spec,
				const char *shown, const char *system, const char *name,
				bool is_kprobe);

struct error *add_watchpoint_event(struct probe_builder *builder, const struct event_spec *spec);

/* Each adds one event for every name that the spec's name matches. */
struct error *add_marker_events(struct probe_builder *builder, const struct event_spec *spec);
struct error *add_tracepoint_events(struct probe_builder *builder, const struct event_spec *spec);

/* Gives an event the uprobes of a libside event. The matches are its copies in different files. */
struct error *add_side_sites(struct probe_builder *builder, struct event *event,
			     const struct event_spec *spec, const struct marker_match *first,
			     const struct marker_match *end);
