/*
 * Steps out of x86-64 JIT code whose frame pointer is missing or may skip frames. A rule is derived
 * from the code's instructions, which are read from the live process with process_vm_readv().
 *
 * The read happens a little after the sample, and JIT code can be replaced. So a rule is used only
 * if it leads to a return address, and a cached rule that stops doing so is derived again.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/unwind/extension.h"

/* Zeroed means empty. */
struct jit_rules {
	struct map rules; /* union rule, by process and run-time address */
	uint64_t samples, instructions_decoded;
	uint32_t live_pid; /* of the current sample; 0 if no rules are to be derived for it */
};

void jit_rules_begin_sample(struct jit_rules *rules, const struct user_state *user);
enum step_result jit_rules_step(struct jit_rules *rules, struct walk *walk);
void jit_rules_release(struct jit_rules *rules);
