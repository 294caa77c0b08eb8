/*
 * The instructions at which functions are probed, and how to read the sample of a hit on one.
 *
 * A uretprobe replaces the return address on the stack, which breaks C++ exceptions and Go. So a
 * call is timed by plain uprobes on the function's entry and on each of its exits. The entry and
 * the exit of one call see the same stack pointer and return address, and are paired by those.
 * Only the term return-probe asks for a uretprobe.
 */
#pragma once

#include "lib/arch/insn.h"
#include "lib/base/map.h"
#include "lib/probe/fetch.h"

enum site_exit {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_UNFOLLOWED, /* a tail call whose callee is not probed; timing ends at the jump */
	EXIT_TAIL_CALL,	 /* a tail call; timing goes on until the callee returns */
	EXIT_POINTER,	 /* one through a pointer; timing goes on if the return address is probed */
	EXIT_CHAIN,	 /* a tail call to a function whose entry is probed as well */
	EXIT_LOOP,	 /* a jump back to the entry, whose next hit is therefore not a call */
};

struct code_site {
	uint64_t inode, elf_addr;
	char *function;	 /* the function's name if this is its entry; else NULL */
	uint8_t size;	 /* of the instruction */
	bool is_stepped; /* the kernel single-steps it in the XOL area, which is slow */
	bool is_push;
	bool is_return_probe;	/* a uretprobe, placed on the entry */
	bool is_after_call;	/* it is the return address of a call of a timed function */
	bool drops_hits;	/* a filter or a period makes some hits leave no sample */
	bool is_in_tail_callee; /* so most of its hits belong to calls that are not timed */
	enum site_exit exit;
	struct jump_test test;
	/* For a tail call or a site after a call: that of the event that probes the call's end. */
	uint32_t callee_group;
};

typedef VEC(struct code_site) code_sites;

/* The words that every function probe fetches, besides the function's arguments. */
enum site_word {
	WORD_SITE,   /* the site's index in the code_sites */
	WORD_TESTED, /* the value that tells whether a jump is taken: see struct jump_test */
	WORD_STACK_POINTER,
	WORD_RETURN_ADDRESS,
	WORD_GOROUTINE,
	WORD_STACK_TOP, /* of the goroutine, whose stack moves as it grows */
	SITE_WORDS,
};

struct site_hit {
	const struct code_site *site; /* NULL for a marker */
	enum site_exit exit;	      /* EXIT_NONE if the site is a jump that was not taken */
	uint64_t goroutine;	      /* the address of Go's g, or 0 */
	uint64_t position; /* sp, relative to the stack's top in Go; it falls as calls nest */
	uint64_t stack_pointer, return_addr;
};

/* `record` is the sample's PERF_SAMPLE_RAW data, and `runtime_addr` its instruction pointer. */
struct site_hit site_hit_decode(const code_sites *sites, const struct fetch_plan *plan,
				struct bytes record, uint64_t runtime_addr);
