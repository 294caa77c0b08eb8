/*
 * Corrects samples that catch a thread while the kernel handles a function probe's uprobe.
 *
 * During the trap on x86, the user pc is one byte past the breakpoint. The kernel may then
 * single-step a copy of the instruction in the XOL (execute out of line) area, the [uprobes]
 * mapping, which has no unwind tables. In both cases the sample's pc is moved back to the probed
 * instruction.
 */
#pragma once

#include "lib/probe/site.h"
#include "lib/process/space.h"
#include "lib/record/record.h"

/* Zeroed means that there are no function probes. */
struct xol_fixup {
	struct map sites;      /* by file and address */
	struct map last_steps; /* by tid: its last hit of a single-stepped site */
	/* Single-stepped sites whose hits may leave no record. */
	VEC(const struct code_site *) thinned;
	bool steps_inside_frames; /* some single-stepped site is neither an entry nor a return */
	struct buffer regs, chain;
};

void xol_fixup_init(struct xol_fixup *fixup, const code_sites *sites);
void xol_fixup_release(struct xol_fixup *fixup);

void xol_fixup_note_hit(struct xol_fixup *fixup, const struct record *record,
			const struct site_hit *hit);
void xol_fixup_forget_thread(struct xol_fixup *fixup, uint32_t tid);

/*
 * Corrects the record's pc. The record then points into `fixup`, until the next call.
 *
 * With `may_stand_in`, a pc that cannot be told is replaced by one that has the same callers. The
 * result is then the true pc, which the caller must put back after unwinding; otherwise it is 0.
 */
uint64_t xol_fixup_apply(struct xol_fixup *fixup, const struct address_space *space,
			 struct record *record, bool may_stand_in);
