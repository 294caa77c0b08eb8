/*
 * Finds data races. Clock samples choose the sites, trials hold a thread at one, and a watchpoint's
 * samples give the stacks and labels of both accesses.
 */
#pragma once

#include "lib/analysis/races/trial.h"
#include "lib/resolve/analysis.h"
#include "lib/symbol/symbolizer.h"

/* The watchpoint's first address only has to be one that nothing uses. */
#define RACE_EVENTS "cpu-clock/freq=499/,mem:0x1000:rw/name=race/"

/* The part of the overhead's limit that is not sampling's. */
#define SHARE_FOR_TRIALS 0.5

struct race {
	char *variable; /* or NULL */
	uint64_t address, seen;
	struct race_access {
		struct sample_context context;
		bool is_write, is_atomic;
	} accesses[2];
};

/* A trial that had a conflict, and waits for its samples. */
struct conflict {
	uint32_t pid, tid;
	uint64_t address, site_addr, stopped_ns, released_ns, ended_ns;
	struct race_access other;
	bool has_other, is_done;
};

struct races {
	/* The caller sets these, and zeroes the rest. */
	const string_vec *suppressions;
	double max_overhead_percent;
	int guard_fd;

	struct sample_sink sink; /* for the resolver */
	struct analysis analysis;
	struct resolver *resolver;
	struct symbolizer symbolizer;
	struct debuginfo *debuginfo;
	struct trial next;
	struct race_sites sites;
	struct map stacks;
	VEC(struct conflict) conflicts;
	struct sample_context emitted;
	struct map
		by_places; /* the position + 1 in `found`, or UINT64_MAX for one that is intended */
	VEC(struct race) found;
	uint64_t holds, intended, next_trial_ns;
	uint64_t denials; /* of ptrace, in a row; it also refuses a thread that is exiting */
};

/* Call it before the resolver is given `sink`, and races_start() once it exists. */
void races_init(struct races *races, struct tables *tables, struct object_store *objects);
void races_start(struct races *races, struct resolver *resolver, const struct capture *capture,
		 const struct event_list *events);

/* Runs a trial if the budget allows. Sets `*pause_ms` to the time until the next. */
struct error *races_try(struct races *races, int *pause_ms);

/* Fails if a debugger or tracer has the thread. */
struct error *races_check_untraced(uint32_t pid, uint32_t tid);
void races_release(struct races *races);
