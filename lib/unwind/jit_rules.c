#include "lib/unwind/jit_rules.h"

#include <sys/uio.h>

enum {
	MAX_RULES = 1 << 18, /* the cache starts afresh beyond these */
	CODE_BEFORE = 2048,
	CODE_AFTER = 6144,
	/* However much code a JIT compiler makes, decoding it takes a bounded time for each sample.
	 */
	INITIAL_INSTRUCTION_BUDGET = 100000,
	INSTRUCTION_BUDGET_PER_WALK = 4,
};

void jit_rules_release(struct jit_rules *rules)
{
	map_release(&rules->rules);
}

static bool has_budget(const struct jit_rules *rules)
{
	return rules->instructions_decoded <
	       INITIAL_INSTRUCTION_BUDGET + rules->walks * INSTRUCTION_BUDGET_PER_WALK;
}

static union rule derive(struct jit_rules *rules, const struct walk *walk)
{
	const struct mapping *mapping = walk->mapping;
	uint64_t start = walk->pc - MIN(walk->pc - mapping->start, CODE_BEFORE);
	uint8_t bytes[CODE_BEFORE + CODE_AFTER];
	struct iovec ours = { bytes, MIN(sizeof(bytes), mapping->end - start) };
	struct iovec theirs = { (void *)start, ours.iov_len };
	ssize_t size = process_vm_readv((pid_t)walk->live_pid, &ours, 1, &theirs, 1, 0);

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

bool jit_rules_step(struct jit_rules *rules, struct walk *walk)
{
	uint64_t key = hash_u64(walk->live_pid) ^ (walk->pc << 1 | walk->interrupted);
	union rule rule = { map_get(&rules->rules, key) };

	if (rule.kind == RULE_NO_CFI)
		return false;
	if (rule.bits && try_rule(walk, rule))
		return true;
	if (!has_budget(rules))
		return false;
	if (rules->rules.count >= MAX_RULES)
		map_release(&rules->rules);
	rule = derive(rules, walk);

	bool has_stepped = try_rule(walk, rule);

	map_put(&rules->rules, key,
		has_stepped ? rule.bits : (union rule){ .kind = RULE_NO_CFI }.bits);
	return has_stepped;
}
