/* Chooses the instructions at which a function is probed. */
#pragma once

#include "lib/probe/func/census.h"
#include "lib/probe/func/search.h"
#include "lib/probe/site.h"

/* A function that is probed only because a timed one ends in a jump to it. */
struct tail_callee {
	uint64_t key;	/* 0 for none */
	size_t callers; /* among the timed functions */
};

struct planned_site {
	struct image *image;
	struct insn insn;
	const struct found_function *function; /* whose calls it serves */
	bool is_entry;
	bool has_arguments; /* they are still as the caller passed them */
	bool is_borrowed;
	enum site_exit exit;
	struct tail_callee within;   /* if it is borrowed */
	struct tail_callee jumps_to; /* if it is a tail call that is followed */
};

typedef VEC(struct planned_site) planned_sites;

struct plan_request {
	struct images *images;
	const struct function_search *search;
	const struct found_function *function;
	const struct census *census; /* if exits are wanted */
	bool wants_exits;
	bool stops_at_tail_calls;
};

/* Appends the entry, the jumps that loop back to it, and if wanted, the exits. */
struct error *plan_function(const struct plan_request *request, planned_sites *out);

/*
 * entry.c: the site at which each call is seen once. A jump to anywhere from `*loop_addr` up to the
 * site hits it again.
 */
struct error *plan_entry(const struct found_function *function, struct planned_site *out,
			 uint64_t *loop_addr);
