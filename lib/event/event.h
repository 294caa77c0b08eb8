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

	id_vec cpus;	   /* the CPUs that have its PMU; empty means all */
	uint32_t core_pmu; /* the PMU's type, if it serves only some cores; else 0 */
	bool is_uncore;	   /* it counts for a whole package, and is read on `cpus` */
};

static inline bool kernel_event_runs_on(const struct kernel_event *event, uint32_t cpu)
{
	return !event->cpus.count || id_vec_contains(&event->cpus, cpu);
}

/* What sysfs says that one count of an event stands for, such as 2.3e-10 Joules. */
struct count_scale {
	double factor; /* 0 if there is none */
	char unit[16];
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

/* A named argument of a tracepoint. Both strings are borrowed from its spec. */
struct named_field {
	const char *key, *field;
};

struct event {
	char *name;
	const char *unit_name; /* may be borrowed from its spec */
	enum unit unit;
	enum event_kind kind;
	struct sampling sampling; /* with the defaults filled in */
	enum thinning thinning;
	bool user_only;
	bool has_default_rate; /* the user gave none, so prof may lower it */
	VEC(struct kernel_event) kernel_events;

	/* For counters. */
	const struct counter *counter; /* NULL unless it is one of the kernel's generic events */
	uint32_t group;		       /* events with the same nonzero number count together */
	struct count_scale scale;
	bool needs_privilege; /* which is why it has no kernel events */

	/* For tracepoints and uprobes. */
	char *filter;		/* or NULL */
	char *format;		/* a tracepoint's format file, or NULL */
	size_t named_arguments; /* they come first among a hit's arguments */
	uint32_t weight;	/* the named argument that gives a hit's period, from 1; or 0 */

	VEC(struct named_field) named_fields;
	bool is_system_call; /* its field "id" is the number of one */

	/* For --span, --until and --set-label. */
	enum event_use use;
	uint32_t span; /* which span or label setter it belongs to, from 1 */
	bool nests;
	bool reports_hits;  /* as in struct event_spec */
	bool stores_labels; /* BPF keeps its labels until a sample: see lib/probe/hit_program.h */

	enum event_analysis analysis;
	bool has_own_program; /* as in struct event_spec */

	/* For function probes. */
	bool times_calls;	/* it probes function entries or exits, which are paired */
	bool has_return_probes; /* as in struct event_spec */
	uint32_t code_sites, stepped_sites; /* all its sites, and those that are single-stepped */
	/*
	 * Nonzero if it probes the exits of tail callees; such an event can be removed without the
	 * rest of its span.
	 */
	uint32_t callee_group;
	/* If only counting, a closing event counts the jumps back to the entry of this event. */
	size_t loops_of;

	struct watched_file watch; /* for a watchpoint */
};

struct event_list {
	VEC(struct event) events;
	/*
	 * The number of leading events that make samples; those that open spans come last among
	 * them.
	 */
	size_t sampled;
	uint32_t spans;		 /* the number of spans and label setters */
	bool has_data_addresses; /* the samples of its counters have PERF_SAMPLE_ADDR */
	struct kernel_support support;
};

void event_drop_kernel_events(struct event *event);
void event_release(struct event *event);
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

/* Whether it takes one of a PMU's few counters, which the kernel may have to multiplex. */
static inline bool event_needs_hardware(const struct event *event)
{
	return event->kind == EVENT_COUNTER && event->kernel_events.count &&
	       event->kernel_events.items[0].attr.type != PERF_TYPE_SOFTWARE;
}

/* Whether its records are hits of a uprobe or tracepoint, which have PERF_SAMPLE_RAW data. */
static inline bool event_has_hits(const struct event *event)
{
	return event_is_uprobe(event) || event->kind == EVENT_TRACEPOINT;
}

/* False for an event whose hits only close spans or set labels. */
static inline bool event_makes_samples(const struct event *event)
{
	return event->use == USE_SAMPLE || event->use == USE_OPEN ||
	       (event->use == USE_ANALYSIS && event->sampling.call_graph != CALL_GRAPH_NONE);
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
