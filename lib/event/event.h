/* From events as typed to what the kernel must be asked for. */
#pragma once

#include "lib/event/kernel.h"
#include "lib/probe/hit_program.h"
#include "lib/probe/marker.h"
#include "lib/probe/site.h"
#include "lib/probe/tracefs.h"

enum {
	DEFAULT_FREQUENCY = 999
};

/* What one hit costs the target on this machine; 0 if unknown. */
struct probe_costs {
	uint64_t emulated_ns, stepped_ns; /* the means of all measurements */
	uint64_t measurements;
	int fd; /* of the event on prof's own probes, or 0 */
};

/* Measures once more, in about half a millisecond. A machine's speed changes from second to second.
 */
void probe_costs_measure(struct probe_costs *costs);

/* One kernel event. A marker needs several if its sites' arguments differ in type. */
struct kernel_event {
	struct perf_event_attr attr; /* what to count and how often; the capture adds the rest */
	unsigned int probe;	     /* its number among this run's, from 1; 0 for other kinds */
	struct fetch_plan plan;
	hit_program_sites program_sites; /* empty unless BPF reads some of its arguments */
};

/* Who chooses the hits that are kept: see lib/event/thinning.c. */
enum thinning {
	THINNED_BY_KERNEL, /* or not at all */
	THINNED_BY_BPF,
	THINNED_BY_RECORDER,
};

/* The file that holds a watched variable. */
struct watch {
	uint64_t inode;			 /* 0 if a run-time address is watched */
	bool is_fixed;			 /* it is always loaded at its ELF addresses */
	uint64_t code_offset, code_addr; /* of its first executable segment */
	struct map biases;		 /* with which the watched processes have loaded it */
};

struct event {
	char *name;
	const char *unit_name; /* may be borrowed from its spec */
	enum unit unit;
	enum event_kind kind;
	struct sampling sampling; /* with the defaults filled in */
	enum thinning thinning;
	bool user_only;
	char *filter;		/* or NULL */
	char *format;		/* of a kernel tracepoint, or NULL */
	size_t named_arguments; /* they come first in each plan */
	enum event_use use;
	uint32_t span; /* which span or label setter it belongs to, from 1 */
	bool nests;
	bool stores_labels; /* BPF keeps what its hits set until a sample: see hit_program.h */
	bool times_calls;   /* it is on the entries or the exits of functions, to pair them */
	uint32_t code_sites, stepped_sites; /* how many it has, if it is on functions */
	uint32_t callee_group; /* not 0 if it is on the exits of tail callees, and can be removed
					  alone */
	uint32_t weight;       /* the named argument that gives a hit's period, from 1 */
	uint64_t removed_ns;   /* when it was taken out of the running target, or 0 */
	struct watch watch;
	VEC(struct kernel_event) kernel_events;
};

/* A site with a semaphore, in a file whose segments share pages: see lib/probe/semaphore.h. */
struct irregular_site {
	uint64_t inode;
	uint64_t file_offset, semaphore_offset;
	uint8_t first_byte; /* while it has no breakpoint */
	char *file_name;    /* without its folder */
};

typedef VEC(struct irregular_site) irregular_sites;

struct event_list {
	VEC(struct event) events; /* those that make samples come first */
	size_t sampled;		  /* the last of them open spans */
	uint32_t spans;		  /* and label setters */
	code_sites sites;	  /* of function probes */
	struct probe_costs costs; /* measured only if there are probes */
	struct kernel_support support;
	struct tracefs tracefs;
	uint32_t
		probe_tag; /* ends the name of each probe, as uprobe_profile does not show groups */
	irregular_sites irregular;
};

struct event_request {
	const event_specs *specs; /* with none to sample, the default event is added */
	struct sampling sampling; /* for events that have no terms of their own */
	struct notifier notifier; /* for what a reader of the results should know too */
	struct marker_search markers;
	void (*demangle)(struct buffer *out, const char *name);
	bool spans_take_stacks; /* unless their terms say otherwise */
	bool off_cpu;
	/* Loads the BPF program that reads a probe's arguments, if it can. May be NULL. */
	bool (*load_hit_program)(void *context);
	void *context;
	perf_trial *trial; /* NULL means perf_try */
};

/* `list` starts zeroed. Release it even after a failure, and only once its events are closed. */
struct error *event_list_build(struct event_list *list, const struct event_request *request);
void event_list_release(struct event_list *list);

/* The part of releasing that removes the probes' definitions from tracefs. */
void event_list_remove_probes(struct event_list *list);

/* The first event that opens the span which `event` opens or closes. */
const struct event *event_list_opener(const struct event_list *list, const struct event *event);

/*
 * Sets `hits[i]` to how often the probes of event i have fired, which includes the hits that a
 * filter or a BPF program has dropped. It is 0 for other kinds of event.
 */
void event_list_count_probe_hits(const struct event_list *list, uint64_t *hits);

static inline bool event_list_stores_labels(const struct event_list *list)
{
	vec_for(event, &list->events)
		if (event->stores_labels)
			return true;
	return false;
}

static inline bool event_list_has_probes(const struct event_list *list)
{
	return list->tracefs.defined.count;
}

static inline void event_set_unit(struct event *event, const char *name)
{
	event->unit_name = name;
	event->unit = unit_from_name(name);
}

static inline bool event_is_uprobe(const struct event *event)
{
	return event->kind == EVENT_MARKER || event->kind == EVENT_FUNCTION;
}

/* Whether its records are hits of a uprobe or tracepoint, which have PERF_SAMPLE_RAW data. */
static inline bool event_has_hits(const struct event *event)
{
	return event_is_uprobe(event) || event->kind == EVENT_TRACEPOINT;
}

static inline bool event_needs_relocation(const struct event *event)
{
	return event->watch.inode && !event->watch.is_fixed;
}

/* The period, or the frequency, at which the kernel samples the event. */
uint64_t event_kernel_period(const struct event *event);

struct strata_rate event_strata_rate(const struct event *event);

/* Whether each occurrence that reaches the kernel's event is to be a record. */
static inline bool event_keeps_every_hit(const struct event *event)
{
	return event_has_hits(event) && event->kernel_events.items[0].attr.sample_period == 1 &&
	       !event->kernel_events.items[0].attr.freq;
}
