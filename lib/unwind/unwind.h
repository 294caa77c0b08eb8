/* Turns a thread's registers and a copy of its stack into frames. */
#pragma once

#include "lib/process/space.h"
#include "lib/profile/stack_end.h"

enum unwinder_kind {
	UNWINDER_RULES, /* libdw's CFI, shrunk to cached rules */
	UNWINDER_LIBUNWIND,
};

/* The user side of a sample, as the kernel took it. */
struct user_state {
	uint16_t machine; /* EM_..., or 0 for a 32-bit process */
	uint64_t regs_mask;
	struct bytes regs;  /* a u64 for each bit of the mask, in the kernel's numbering */
	struct bytes stack; /* from the stack pointer up */
	bool stack_full;
	uint32_t live_pid; /* of the process, if its memory may still be there to read; else 0 */
	bool runtime_keeps_fp;	 /* the process has a JIT compiler known to keep frame pointers */
	bool runtime_lacks_flag; /* but only with an option that this process was not given */

	/* These two may be empty. They carry a Go stack across the runtime's switches. */
	struct bytes chain;	   /* the user part of the kernel's call chain: u64s, leaf first */
	struct bytes other_stacks; /* each a u64 address, a u64 size and that many bytes */

	/* One more such piece, or empty. In a recording it is the last of `other_stacks`. */
	struct bytes red_zone;
};

struct unwound_frame {
	const struct mapping *mapping; /* NULL for a sampled address that is in none */
	uint64_t runtime_addr;	       /* in a caller, the last byte of its call instruction */
	uint64_t cfa;		       /* the caller's stack pointer; 0 if it was not found */
};

/* Borrowed from the unwinder until its next use. */
struct unwound {
	const struct unwound_frame *frames; /* leaf first */
	size_t depth;
	uint64_t stack_addr; /* of the copy's first byte */
	enum stack_end end;
};

struct unwind_stats {
	uint64_t rule_hits;
	uint64_t rule_misses;
};

struct unwinder *unwinder_new(enum unwinder_kind kind);
void unwinder_free(struct unwinder *unwinder);

/* All spaces given to one unwinder must take their objects from one store. */
struct unwound unwind(struct unwinder *unwinder, const struct space *space,
		      const struct user_state *state);

/* Whether the address is in code that nothing calls, such as _start. */
bool unwinder_is_outermost(struct unwinder *unwinder, const struct space *space,
			   uint64_t runtime_addr);

const struct unwind_stats *unwinder_stats(const struct unwinder *unwinder);

/* This machine's EM_ number, and the registers that its samples need. */
uint16_t unwind_host_machine(void);
uint64_t unwind_host_regs_mask(void);

/* The sampled user instruction. False if the registers do not say. */
bool user_state_pc(const struct user_state *state, uint64_t *pc);
