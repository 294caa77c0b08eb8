/*
 * The places where functions are probed, and what a hit there says.
 *
 * The kernel's return probes change the return address, which breaks exceptions and Go. So a call
 * is timed by plain probes on its entry and on each way out. Both ends of one call have the same
 * stack pointer and return address, which is how they find each other.
 */
#pragma once

#include "lib/arch/insn.h"
#include "lib/base/map.h"
#include "lib/probe/fetch.h"

enum site_exit {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_UNFOLLOWED, /* a tail call to code that we do not know; the time ends here */
	EXIT_TAIL_CALL,	 /* the call goes on until the callee returns */
	EXIT_CHAIN,	 /* the same, and the callee's entry is probed as well */
	EXIT_LOOP,	 /* a jump back to the entry, whose next hit is therefore no call */
};

struct code_site {
	uint64_t inode, elf_addr;
	char *function;	 /* its name, at an entry; else NULL */
	uint8_t size;	 /* of the instruction */
	bool is_stepped; /* the kernel runs a copy of it in the probe page, which is slow */
	bool is_push;
	bool is_thinned;  /* by a filter or a period, so that some hits leave no record */
	bool is_borrowed; /* in a tail callee, so most of its hits are of no call of ours */
	enum site_exit exit;
	struct jump_test test;
	uint32_t callee_group; /* of a tail call: the `callee_group` of the event on the callee, or
				  0 */
};

typedef VEC(struct code_site) code_sites;

/* What every function probe fetches besides the arguments. */
enum site_word {
	WORD_SITE, /* its position among the run's sites */
	WORD_TESTED,
	WORD_STACK_POINTER,
	WORD_RETURN_ADDRESS,
	WORD_GOROUTINE,
	WORD_STACK_TOP, /* of the goroutine, whose stack moves as it grows */
	SITE_WORDS,
};

struct site_hit {
	const struct code_site *site; /* NULL for a marker */
	enum site_exit exit;	      /* none if a jump was not taken */
	uint64_t goroutine;	      /* or 0 */
	uint64_t position;	      /* in the stack; it falls as calls nest */
	uint64_t stack_pointer, return_addr;
};

struct site_hit site_hit_decode(const code_sites *sites, const struct fetch_plan *plan,
				struct bytes record, uint64_t runtime_addr);
