/*
 * The uprobes of one run: what each fetches, where function probes lie, and their definitions in
 * tracefs. An event list refers to a uprobe only by its number.
 */
#pragma once

#include "lib/event/event.h"
#include "lib/probe/hit_program.h"
#include "lib/probe/semaphore.h"
#include "lib/probe/site.h"
#include "lib/probe/tracefs.h"

/* One event in uprobe_events. It has all those sites of an event whose fetch plans agree. */
struct uprobe {
	struct fetch_plan plan;
	hit_program_sites program_sites; /* empty unless BPF reads some of its arguments */
};

/* What one hit of a uprobe costs the target on this machine. */
struct probe_costs {
	/*
	 * The means of all measurements, or 0 if there are none: for an instruction that the kernel
	 * emulates, and for one that it single-steps.
	 */
	uint64_t emulated_ns, stepped_ns;
	uint64_t measurements;
	int fd; /* of the event on prof's own two uprobes, or 0 */
};

/*
 * Adds a measurement, which takes about 0.5 ms. Repeat it, as a machine's speed varies over time.
 */
void probe_costs_measure(struct probe_costs *costs);

struct probe_set {
	VEC(struct uprobe) uprobes; /* by number - 1 */
	code_sites sites;	    /* of function probes */
	semaphore_sites semaphores; /* those that the kernel may miscount */
	struct probe_costs costs;   /* measured only if there are uprobes */
	struct tracefs tracefs;
	uint32_t tag; /* a suffix of uprobe names, as uprobe_profile shows no groups */

	/* By event: the set of load biases at which a watchpoint has been placed. */
	VEC(struct map) watch_biases;
};

void probe_set_release(struct probe_set *set);

/* The part of releasing that removes the uprobes from tracefs. */
void probe_set_undefine(struct probe_set *set);

static inline struct uprobe *probe_set_get(const struct probe_set *set, unsigned int number)
{
	return &set->uprobes.items[number - 1];
}

/*
 * Sets `hits[i]` to how often the uprobes of event i have fired, which includes the hits that a
 * filter or a BPF program has dropped. It is 0 for other kinds of event.
 */
void probe_set_count_hits(const struct probe_set *set, const struct event_list *list,
			  uint64_t *hits);
