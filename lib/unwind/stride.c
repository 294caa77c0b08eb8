#include "lib/unwind/stride.h"

void stride_begin(struct stride *s, const struct walk *walk)
{
	step_list spare = s->last;

	s->last = s->current;
	s->current = spare;
	s->current.count = s->next = 0;
	if (s->space_serial != walk->space->serial)
		s->last.count = 0;
	s->space_serial = walk->space->serial;
	/* A stack copy is seldom in the CPU's cache, and most return addresses have not moved. */
	vec_for(step, &s->last)
		if (walk_has(walk, step->sp - 8, 8))
			__builtin_prefetch((const char *)walk->stack.data +
					   (step->sp - 8 - walk->stack_addr));
}

static bool find_step(struct stride *s, const struct rule_cache *cache, const struct walk *walk,
		      struct known_step *step)
{
	const struct known_step *known = s->last.items;

	while (s->next < s->last.count && known[s->next].sp < step->sp)
		s->next++;
	if (s->next < s->last.count && known[s->next].addr == step->addr) {
		step->mapping = known[s->next].mapping;
		step->rule = known[s->next].rule;
		return true;
	}
	if (!step->mapping || step->addr < step->mapping->start || step->addr >= step->mapping->end)
		step->mapping = space_find(walk->space, step->addr);
	if (!step->mapping)
		return false;
	step->rule = rule_cache_peek(cache, step->mapping->object, step->addr - step->mapping->bias,
				     false);
	return (step->rule.kind == RULE_FROM_SP || step->rule.kind == RULE_FROM_FP) &&
	       step->rule.pc_at;
}

/* This is walk_return() without the cases that fail, or that only the sampled frame has. */
size_t stride_on(struct stride *s, const struct rule_cache *cache, struct walk *walk,
		 frame_list *frames, size_t room)
{
	const struct arch *arch = walk->arch;
	const char *stack = walk->stack.data;
	struct known_step step = { .sp = walk->regs.value[arch->sp],
				   .addr = walk->pc - 1,
				   .mapping = walk->mapping };
	uint64_t fp = walk->regs.value[arch->fp];
	bool knows_fp = walk_knows(walk, arch->fp);
	size_t count = 0;

	if (walk->interrupted || walk->sp_is_inexact || !walk_knows(walk, arch->sp))
		return 0;
	for (; count < room && find_step(s, cache, walk, &step); count++) {
		union rule rule = step.rule;
		uint64_t cfa = (rule.kind == RULE_FROM_SP ? step.sp : fp) + rule.offset;

		if ((rule.kind == RULE_FROM_FP && !knows_fp) || cfa <= step.sp ||
		    !walk_has(walk, cfa + rule.pc_at, 8) ||
		    (rule.fp_at &&
		     (cfa + rule.fp_at < step.sp || !walk_has(walk, cfa + rule.fp_at, 8))))
			break;
		vec_push(&s->current, step);
		vec_push(frames, (struct unwound_frame){ step.mapping, step.addr, cfa });
		if (rule.fp_at)
			fp = load_u64(stack + (cfa + rule.fp_at - walk->stack_addr));
		knows_fp |= rule.fp_at != 0;
		step.addr = (load_u64(stack + (cfa + rule.pc_at - walk->stack_addr)) &
			     arch->address_mask) -
			    1;
		step.sp = cfa;
	}
	if (count) {
		walk->regs.value[arch->fp] = fp;
		walk->regs.known = (uint64_t)knows_fp << arch->fp;
		walk_enter_caller(walk, step.addr + 1, step.sp);
	}
	return count;
}

void stride_release(struct stride *s)
{
	vec_release(&s->last);
	vec_release(&s->current);
}
