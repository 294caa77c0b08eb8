/*
 * The events of a live run, each with the perf_event_attr structures that the kernel is asked for.
 * The list does not change once it is built, except that --max-overhead may lower a rate.
 */
#pragma once

#include "lib/event/kernel.h"
#include "lib/event/strata.h"
#include "lib/event/syntax.h"

enum {
	DEFAULT_FREQUENCY = 999
};

/* One perf_event_attr. A marker needs several if its sites' arguments differ in type. */
struct kernel_event {
	struct perf_event_attr attr; /* what to count and how often; the capture adds the rest */
	unsigned int probe;	     /* its number in the probe set, from 1; 0 unless a uprobe */
	bool has_hit_program;	     /* lib/probe/hits.bpf.c runs at its hits */
};

/* Which component chooses the hits that are kept: see lib/event/thinning.c. */
enum thinning {
	THINNED_BY_KERNEL, /* or not at all */
	THINNED_BY_BPF,
	THINNED_BY_RECORDER,
};

/* The ELF file that holds a watched variable. */
struct watched_file {
	uint64_t inode;			 /* 0 if a run-time address is watched */
	bool is_fixed;			 /* ET_EXEC: it has no load bias */
	uint64_t code_offset, code_addr; /* of its first executable segment */
};

struct event {
	char *name;
	const char *unit_name; /* may be borrowed from its spec */
	enum unit unit;
	enum event_kind kind;
	struct sampling sampling; /* with the defaults filled in */
	enum thinning thinning;
	bool user_only;
	VEC(struct kernel_event) kernel_events;

	/* For tracepoints and uprobes. */
	char *filter;		/* or NULL */
	char *format;		/* a tracepoint's format file, or NULL */
	size_t named_arguments; /* they come first among a hit's arguments */
	uint32_t weight;	/* the named argument that gives a hit's period, from 1; or 0 */

	/* For --span, --until and --set-label. */
	enum event_use use;
	uint32_t span; /* which span or label setter it belongs to, from 1 */
	bool nests;
	bool stores_labels; /* BPF keeps its labels until a sample: see lib/probe/hit_program.h */

	/* For function probes. */
	bool times_calls; /* it probes function entries or exits, which are paired */
	uint32_t code_sites, stepped_sites; /* all its sites, and those that are single-stepped */
	/*
	 * Nonzero if it probes the exits of tail callees; such an event can be removed without the
	 * rest of its span.
	 */
	uint32_t callee_group;

	struct watched_file watch; /* for a watchpoint */
};

struct event_list {
	VEC(struct event) events;
	/*
	 * The number of leading events that make samples; those that open spans come last among
	 * them.
	 */
	size_t sampled;
	uint32_t spans; /* the number of spans and label setters */
	struct kernel_support support;
};

void event_list_release(struct event_list *list);

static inline size_t event_index(const struct event_list *list, const struct event *event)
{
	return event - list->events.items;
}

/* The first event that opens the span which `event` opens or closes. */
const struct event *event_list_opener(const struct event_list *list, const struct event *event);

/* The first event of that kind, or NULL. */
const struct event *event_list_find(const struct event_list *list, enum event_kind kind);

bool event_list_has_probes(const struct event_list *list);
bool event_list_stores_labels(const struct event_list *list);

void event_set_unit(struct event *event, const char *name);

/* The period, or the frequency, at which the kernel samples the event. */
uint64_t event_kernel_period(const struct event *event);
struct strata_rate event_strata_rate(const struct event *event);

static inline bool event_is_uprobe(const struct event *event)
{
	return event->kind == EVENT_MARKER || event->kind == EVENT_FUNCTION;
}

/* Whether its records are hits of a uprobe or tracepoint, which have PERF_SAMPLE_RAW data. */
static inline bool event_has_hits(const struct event *event)
{
	return event_is_uprobe(event) || event->kind == EVENT_TRACEPOINT;
}

/* False for an event whose hits only close spans or set labels. */
static inline bool event_makes_samples(const struct event *event)
{
	return event->use == USE_SAMPLE || event->use == USE_OPEN;
}

/* Whether the kernel writes a record for every hit that passes the filter and BPF. */
static inline bool event_keeps_every_hit(const struct event *event)
{
	return event_has_hits(event) && event->kernel_events.items[0].attr.sample_period == 1 &&
	       !event->kernel_events.items[0].attr.freq;
}

/* Whether a hit's stack copy comes in a record of its own: see lib/capture/channel.h. */
static inline bool event_has_stack_records(const struct event *event)
{
	return event_keeps_every_hit(event) && event->sampling.call_graph == CALL_GRAPH_DWARF;
}

/* Whether it watches a variable whose run-time address differs from its ELF address. */
static inline bool event_needs_relocation(const struct event *event)
{
	return event->watch.inode && !event->watch.is_fixed;
}
