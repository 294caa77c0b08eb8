/* Chooses the instructions at which a function is probed. */
#pragma once

#include "lib/probe/func/call_index.h"
#include "lib/probe/func/search.h"
#include "lib/probe/site.h"
#include "lib/probe/typed/arguments.h"

/* A function that is probed only because a timed one ends in a jump to it. */
struct tail_callee {
	uint64_t key;	/* 0 for none */
	size_t callers; /* how many calls and jumps in the timed functions lead to it */
};

struct planned_site {
	struct image *image;
	struct insn insn;
	const struct found_function *function; /* the function whose calls are counted or timed */
	bool is_entry;
	bool has_arguments; /* the arguments are still as the caller passed them */
	bool is_in_tail_callee;
	bool is_return_probe;
	bool is_after_call; /* see callers.h */
	uint32_t line;	    /* for func:FILE:LINE, whose sites count as entries; else 0 */
	enum site_exit exit;
	struct tail_callee within;   /* if `is_in_tail_callee` */
	struct tail_callee jumps_to; /* if it is a tail call that is followed */
};

typedef VEC(struct planned_site) planned_sites;

typedef VEC(const struct found_function *) function_list;

static inline bool site_is_pointer_jump(const struct planned_site *site)
{
	return site->exit == EXIT_UNFOLLOWED && site->insn.flow == FLOW_INDIRECT &&
	       !site->function->is_go;
}

struct plan_request {
	struct images *images;
	const struct function_search *search;
	const struct found_function *function;
	const struct call_index *calls; /* if exits are wanted */
	bool wants_exits;
	bool stops_at_tail_calls;
	function_list *jumpers; /* if set, gets the functions that may jump through a pointer */
};

/* Appends the sites of a function: its entry, jumps back to the entry and, if wanted, its exits. */
struct error *plan_function(const struct plan_request *request, planned_sites *out);

/*
 * Defined in entry.c. Chooses the site that each call hits once. A jump to any address from
 * `*loop_addr` up to that site would hit it again within the same call.
 */
struct error *plan_entry(const struct found_function *function, struct planned_site *out,
			 uint64_t *loop_addr);

/* Defined in entry.c. Describes a site for the look-up of arguments by name. */
struct argument_request argument_request_at(const struct planned_site *site,
					    struct debuginfo *debuginfo);
