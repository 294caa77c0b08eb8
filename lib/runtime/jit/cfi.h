/*
 * Unwinds JIT code by the .eh_frame that its jitdump gives. libdw reads CFI only from ELF, so each
 * function's table is wrapped in a small image, at the address at which perf would place it.
 */
#pragma once

#include "lib/profile/jit_table.h"
#include "lib/unwind/walk.h"

/* Zeroed means empty. */
struct jit_cfi {
	struct map images; /* by the symbol's index in its table */
};

/* Moves to the caller if the symbol's table leads to a return address, or changes nothing. */
bool jit_cfi_step(struct jit_cfi *cfi, const struct jit_table *table,
		  const struct jit_symbol *symbol, struct walk *walk);

void jit_cfi_release(struct jit_cfi *cfi);
