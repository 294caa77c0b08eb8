/*
 * Private to lib/unwind: unwind rules for x86-64 JIT code whose frame pointer is missing or in
 * doubt. They are derived from its instructions, which are read from the live process.
 *
 * That happens a little after the sample, and JIT code can be replaced. So a rule is used only if
 * it leads to a return address, and one that stops doing so is derived again.
 */
#pragma once

#include "lib/unwind/flow.h"

/* Zeroed means empty. */
struct jit_rules {
	struct map rules; /* union rule, by process and run-time address */
	uint64_t walks, instructions_decoded;
};

void jit_rules_release(struct jit_rules *rules);

/* Moves to the caller. False, with the walk unchanged, if no rule can be proved. */
bool jit_rules_step(struct jit_rules *rules, struct walk *walk);
