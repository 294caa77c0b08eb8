/*
 * A thread that has hit a function probe is not where its registers say. In the trap, it is one
 * byte past the breakpoint. Then the kernel may run a copy of the instruction in a page of its own,
 * which has no unwind tables. Samples of both kinds are put back on the probed instruction.
 */
#pragma once

#include "lib/probe/site.h"
#include "lib/process/space.h"
#include "lib/record/record.h"

/* Zeroed means that there are no function probes. */
struct xol_fixup {
	struct map sites;      /* by file and address */
	struct map last_steps; /* by thread: its last hit of a site that is stepped over */
	VEC(const struct code_site *) thinned; /* such sites whose hits may leave no record */
	struct buffer regs, chain;
};

void xol_fixup_init(struct xol_fixup *detours, const code_sites *sites);
void xol_fixup_release(struct xol_fixup *detours);

void xol_fixup_note_hit(struct xol_fixup *detours, const struct record *record,
			const struct site_hit *hit);
void xol_fixup_forget_thread(struct xol_fixup *detours, uint32_t tid);

/* The record then borrows from `detours`, until the next call. */
void xol_fixup_apply(struct xol_fixup *detours, const struct address_space *space,
		     struct record *record);
