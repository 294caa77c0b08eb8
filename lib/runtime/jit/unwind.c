#include "lib/runtime/jit/unwind.h"

#include "lib/arch/x86/registers.h"
#include "lib/base/text.h"
#include "lib/unwind/flow.h"

#include <sys/uio.h>

enum {
	MAX_RULES = 1 << 18, /* the cache starts afresh beyond these */
	CODE_BEFORE = 2048,
	CODE_AFTER = 6144,
	/* These bound the decoding time per sample, however much code a JIT compiler makes. */
	INITIAL_INSTRUCTION_BUDGET = 100000,
	INSTRUCTION_BUDGET_PER_SAMPLE = 4,
};

void jit_rules_release(struct jit_rules *rules)
{
	map_release(&rules->rules);
}

void jit_rules_begin_sample(struct jit_rules *rules, const struct user_state *user)
{
	rules->samples++;
	/*
	 * Derive nothing for a JVM without -XX:+PreserveFramePointer. Its deoptimisation calls
	 * never return, and following the instructions past one would give a wrong rule.
	 */
	rules->live_pid = user->runtime_lacks_flag ? 0 : user->live_pid;
}

static union rule derive(struct jit_rules *rules, const struct walk *walk)
{
	const struct mapping *mapping = walk->mapping;
	uint64_t start = walk->pc - MIN(walk->pc - mapping->start, CODE_BEFORE);
	uint8_t bytes[CODE_BEFORE + CODE_AFTER];
	struct iovec ours = { bytes, MIN(sizeof(bytes), mapping->end - start) };
	struct iovec theirs = { (void *)start, ours.iov_len };
	ssize_t size = process_vm_readv((pid_t)rules->live_pid, &ours, 1, &theirs, 1, 0);

	SCOPED(code_release)
	struct code code = code_of_copy((struct bytes){ bytes, MAX(size, 0) }, start);
	union rule rule = flow_derive_rule_to_returns(&code, walk->pc, walk->interrupted);

	rules->instructions_decoded += code.instructions.count;
	return rule;
}

static bool try_rule(struct walk *walk, union rule rule)
{
	struct walk caller = *walk;
	uint64_t callee;

	if (!walk_step_by_derived_rule(&caller, rule, &callee))
		return false;
	*walk = caller;
	return true;
}

/* A walk_fallback: false, with the walk unchanged, if no rule leads to a return address. */
static bool step_by_derived_rule(void *state, struct walk *walk)
{
	struct jit_rules *rules = state;
	uint64_t key = hash_u64(rules->live_pid) ^ (walk->pc << 1 | walk->interrupted);
	union rule rule = { map_get(&rules->rules, key) };

	if (rule.kind == RULE_NO_CFI)
		return false;
	if (rule.bits && try_rule(walk, rule))
		return true;
	if (rules->instructions_decoded >=
	    INITIAL_INSTRUCTION_BUDGET + rules->samples * INSTRUCTION_BUDGET_PER_SAMPLE)
		return false;
	if (rules->rules.count >= MAX_RULES)
		map_release(&rules->rules);
	rule = derive(rules, walk);

	bool has_stepped = try_rule(walk, rule);

	map_put(&rules->rules, key,
		has_stepped ? rule.bits : (union rule){ .kind = RULE_NO_CFI }.bits);
	return has_stepped;
}

/*
 * With -X perf, Python enters each function through a trampoline that pushes one word, calls the
 * interpreter and returns. Before 3.14 the trampoline keeps no frame pointer, and its unwind table,
 * if it has one, stays in Python's jitdump buffer until the process ends. A trampoline is
 * recognised by its return address, which follows a call in the Python binary.
 */
static bool is_in_python_trampoline(const struct walk *walk, uint64_t return_slot)
{
	uint64_t addr, callee = 0;

	if ((walk_knows(walk, X86_RBP) && walk->regs.value[X86_RBP] == walk->regs.value[X86_RSP]) ||
	    !walk_peek(walk, return_slot, &addr))
		return false;

	const struct mapping *caller = space_find(walk->space, addr);
	const char *name = caller ? path_base(caller->object->identity.path) : "";

	return (text_starts_with(name, "python3") || text_starts_with(name, "libpython3")) &&
	       walk->arch->follows_call(caller, addr, &callee);
}

enum step_result jit_rules_step(struct jit_rules *rules, struct walk *walk)
{
	if (walk->arch->machine != EM_X86_64)
		return STEP_DECLINED;

	/* The stack's alignment tells whether a trampoline would have pushed its word. */
	uint64_t sp = walk->regs.value[X86_RSP], return_slot = sp % 16 ? sp : sp + 8;

	if (is_in_python_trampoline(walk, return_slot))
		return walk_return(walk, return_slot + 8, -8, 0) ? STEP_MOVED : STEP_STOPPED;
	if (!rules->live_pid)
		return STEP_DECLINED;
	return walk_follow_frame_pointer(walk, step_by_derived_rule, rules) ? STEP_MOVED
									    : STEP_STOPPED;
}
