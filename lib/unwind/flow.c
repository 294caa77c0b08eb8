/*
 * Derives rules for x86-64 code without CFI. Such code still has to find its own return address, so
 * we execute it symbolically along every path, tracking only the stack and frame pointers:
 *
 * - forward from the frame's address to a `ret`, where the return address is on top of the stack.
 *   This needs no symbols.
 * - if that fails, as in a function that never returns, from the function's entry to the address.
 *
 * A rule is given only if all paths agree. A path is false if it goes past a call that never
 * returns, into whatever the linker put next. Such a call is recognised if the callee's code is in
 * the same file, or if the call is the last instruction of its function. Other false paths are
 * caught by the ABI's alignment: the stack is 16-byte aligned at a call, and never at an entry.
 */
#include "lib/unwind/flow.h"

enum {
	MAX_STATES = 1 << 15,
	MAX_VISITS = 16, /* of one instruction, in different states */
	MAX_ENTRIES = 3,
	LONGEST_FUNCTION = 16 << 10,
};

/* A value in terms of the sp and fp at the start of the run. */
struct symbolic {
	enum {
		LOST,
		ZERO,
		FROM_SP, /* sp + offset */
		FROM_FP,
		AT_SP, /* [sp + offset] */
		AT_FP,
	} base;
	int32_t offset;
};

struct state {
	uint64_t addr;
	struct symbolic sp, fp;
	struct symbolic fp_slot; /* where the initial fp has been saved */
	struct symbolic call_sp; /* at the last call that may not have returned, modulo 16 */
};

/* The rule that the paths so far give, and whether any two of them disagree. */
struct verdict {
	union rule rule;
	bool disputed;
};

struct run {
	struct code *code;
	VEC(struct state) pending;
	struct map seen, visits;
	struct verdict by_sp, by_fp;
	struct state dispatch; /* the state at the first indirect jump; `addr` is 0 if none */
	uint64_t function_end; /* 0 if unknown */
};

static const struct symbolic first_sp = { FROM_SP, 0 }, first_fp = { FROM_FP, 0 };
static const union rule no_rule = { .kind = RULE_NO_CFI };

static bool is_same(struct symbolic a, struct symbolic b)
{
	return a.base == b.base && a.offset == b.offset;
}

static struct symbolic plus(struct symbolic value, int64_t number)
{
	int64_t offset = value.offset + number;

	if ((value.base != FROM_SP && value.base != FROM_FP) || llabs(offset) >= 1 << 22)
		return (struct symbolic){ LOST, 0 };
	return (struct symbolic){ value.base, (int32_t)offset };
}

static void store_fp(struct state *s, struct symbolic slot)
{
	if (is_same(s->fp, first_fp) && s->fp_slot.base == LOST)
		s->fp_slot = slot;
}

static void load_fp(struct state *s, struct symbolic slot)
{
	s->fp = slot;
	if (slot.base == LOST)
		return;
	s->fp.base = slot.base == FROM_SP ? AT_SP : AT_FP;
	if (is_same(slot, s->fp_slot)) {
		s->fp = first_fp;
		s->fp_slot = (struct symbolic){ LOST, 0 };
	}
}

static void apply_effect(struct state *s, union cached_insn insn)
{
	switch ((enum frame_effect)insn.effect) {
	case EFFECT_NONE:
		break;
	case EFFECT_ADD_SP:
		s->sp = plus(s->sp, insn.amount);
		break;
	case EFFECT_SP_FROM_FP:
		s->sp = plus(s->fp, insn.amount);
		break;
	case EFFECT_FP_FROM_SP:
		s->fp = plus(s->sp, insn.amount);
		break;
	case EFFECT_STORE_FP:
		store_fp(s, plus(s->sp, insn.amount));
		break;
	case EFFECT_LOAD_FP:
		load_fp(s, plus(s->sp, insn.amount));
		break;
	case EFFECT_PUSH_FP:
		s->sp = plus(s->sp, -8);
		store_fp(s, s->sp);
		break;
	case EFFECT_LEAVE:
	case EFFECT_POP_FP:
		s->sp = plus(insn.effect == EFFECT_LEAVE ? s->fp : s->sp, 8);
		load_fp(s, plus(s->sp, -8));
		break;
	case EFFECT_ZERO_FP:
	case EFFECT_LOSE_FP:
		s->fp = (struct symbolic){ insn.effect == EFFECT_ZERO_FP ? ZERO : LOST, 0 };
		break;
	case EFFECT_LOSE_BOTH: /* code_insn() turns it into FLOW_UNKNOWN */
	case EFFECT_LOSE_SP:
		s->sp = (struct symbolic){ LOST, 0 };
	}
}

static void run_release(struct run *run)
{
	vec_release(&run->pending);
	map_release(&run->seen);
	map_release(&run->visits);
}

static void run_add(struct run *run, struct state s, uint64_t addr)
{
	uint64_t visits = map_get(&run->visits, addr), hash = 0;

	s.addr = addr;
	/* A loop that moves the stack pointer would give endlessly many states. */
	if (visits >= MAX_VISITS)
		s.sp = s.call_sp = (struct symbolic){ LOST, 0 };
	for (size_t at = 0; at < sizeof(s); at += sizeof(hash))
		hash = hash_u64(hash ^ load_u64((const char *)&s + at));
	if (map_get(&run->seen, hash))
		return;
	map_put(&run->seen, hash, true);
	map_put(&run->visits, addr, visits + 1);
	vec_push(&run->pending, s);
}

static bool run_next(struct run *run, struct state *out)
{
	if (!run->pending.count || run->seen.count > MAX_STATES)
		return false;
	*out = run->pending.items[--run->pending.count];
	return true;
}

static void pass_call(struct run *run, struct state s, enum callee_kind callee, uint64_t next_addr)
{
	if (callee == CALLEE_MAY_RETURN)
		s.call_sp = (struct symbolic){ s.sp.base, s.sp.offset & 15 };
	if (callee != CALLEE_NEVER_RETURNS && next_addr != run->function_end)
		run_add(run, s, next_addr);
}

static enum callee_kind callee_of(struct code *code, union cached_insn call, uint64_t addr)
{
	return call.is_direct ? code_callee(code, cached_insn_target(call, addr))
			      : CALLEE_MAY_RETURN;
}

static void add_successors(struct run *run, struct state s, union cached_insn insn)
{
	apply_effect(&s, insn);
	if (insn.flow == FLOW_CALL)
		pass_call(run, s, callee_of(run->code, insn, s.addr), s.addr + insn.size);
	else if (insn.continues)
		run_add(run, s, s.addr + insn.size);
	if (insn.flow == FLOW_JUMP)
		run_add(run, s, cached_insn_target(insn, s.addr));
}

static void vote(struct verdict *verdict, union rule rule)
{
	verdict->disputed |= verdict->rule.bits && verdict->rule.bits != rule.bits;
	verdict->rule = rule;
}

static union rule make_rule(enum rule_kind kind, int64_t offset, int64_t fp_at)
{
	if (offset < 8 || offset >= 1 << 23 || fp_at > 0 || fp_at < INT16_MIN)
		return no_rule;
	return (union rule){
		.kind = kind, .offset = (int)offset, .pc_at = -8, .fp_at = (int16_t)fp_at
	};
}

static union rule run_result(const struct run *run)
{
	const struct verdict *verdicts[] = { &run->by_sp, &run->by_fp };

	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++)
		if (verdicts[i]->rule.bits && verdicts[i]->rule.kind != RULE_NO_CFI &&
		    !verdicts[i]->disputed)
			return verdicts[i]->rule;
	return no_rule;
}

/* The state at a `ret` says where the return address and the caller's fp were at the start. */
static void vote_at_return(struct run *run, const struct state *s)
{
	struct symbolic cfa = plus(s->sp, 8);
	bool by_sp = cfa.base == FROM_SP, keeps_fp = is_same(s->fp, first_fp);

	if (cfa.base == LOST ||
	    (s->call_sp.base == cfa.base && (cfa.offset - s->call_sp.offset) % 16))
		return;
	if (keeps_fp || s->fp.base == (by_sp ? AT_SP : AT_FP))
		vote(by_sp ? &run->by_sp : &run->by_fp,
		     make_rule(by_sp ? RULE_FROM_SP : RULE_FROM_FP, cfa.offset,
			       keeps_fp ? 0 : s->fp.offset - cfa.offset));
}

static void run_to_returns(struct run *run, uint64_t pc, bool interrupted)
{
	struct state s = { .sp = first_sp, .fp = first_fp };
	union cached_insn call = code_insn(run->code, pc - 5);

	if (interrupted)
		run_add(run, s, pc);
	else
		pass_call(run, s,
			  call.flow == FLOW_CALL && call.size == 5
				  ? callee_of(run->code, call, pc - 5)
				  : CALLEE_MAY_RETURN,
			  pc);
	while (run_next(run, &s)) {
		union cached_insn insn = code_insn(run->code, s.addr);

		/* A jump to a PLT stub is a tail call. */
		if (insn.flow == FLOW_RETURN ||
		    (run->code->object && object_is_plt(run->code->object, s.addr)))
			vote_at_return(run, &s);
		else if (insn.flow != FLOW_INDIRECT)
			add_successors(run, s, insn);
		else if (!run->dispatch.addr && s.sp.base == FROM_SP)
			run->dispatch = s;
	}
}

/* Called when a run from the entry reaches the frame's address. The CFA is the initial sp + 8. */
static void vote_on_arrival(struct run *run, const struct state *s)
{
	bool is_saved = s->fp_slot.base == FROM_SP;
	int64_t fp_at = is_saved ? s->fp_slot.offset - 8 : 0;

	/* The ABI marks the outermost frame by zeroing fp without saving it. */
	if (!is_saved && s->fp.base == ZERO) {
		vote(&run->by_sp, (union rule){ .kind = RULE_OUTERMOST });
	} else if ((is_saved || is_same(s->fp, first_fp)) &&
		   (s->call_sp.base != FROM_SP || s->call_sp.offset == 8)) {
		vote(&run->by_sp, s->sp.base == FROM_SP
					  ? make_rule(RULE_FROM_SP, 8 - s->sp.offset, fp_at)
					  : no_rule);
		vote(&run->by_fp, s->fp.base == FROM_SP
					  ? make_rule(RULE_FROM_FP, 8 - s->fp.offset, fp_at)
					  : no_rule);
	}
}

static void run_from_entry(struct run *run, struct code_range function, uint64_t pc,
			   bool interrupted)
{
	struct state s = { .sp = first_sp, .fp = first_fp };

	run_add(run, s, function.start);
	while (run_next(run, &s)) {
		if (s.addr < function.start || s.addr >= function.end)
			continue;

		union cached_insn insn = code_insn(run->code, s.addr);

		if (interrupted ? s.addr == pc : insn.flow == FLOW_CALL && s.addr + insn.size == pc)
			vote_on_arrival(run, &s);
		add_successors(run, s, insn);
	}
}

static union rule rule_from_entry(struct code *code, uint64_t pc, bool interrupted)
{
	SCOPED(run_release) struct run run = { .code = code };
	uint64_t addr = pc - !interrupted;
	struct object_function function;

	if (object_find_function(code->object, addr, &function)) {
		run_from_entry(&run, function.range, pc, interrupted);
		return run_result(&run);
	}
	for (size_t rank = 0; rank < MAX_ENTRIES; rank++) {
		uint64_t entry = code_entry_before(code, addr, rank);

		if (entry && addr - entry < LONGEST_FUNCTION)
			run_from_entry(&run, (struct code_range){ entry, entry + LONGEST_FUNCTION },
				       pc, interrupted);
	}
	return run_result(&run);
}

/*
 * A run from the entry cannot reach a case of a switch, which only a jump table leads to. But if
 * the case loops back to the switch's jump, its rule follows from the rule at that jump.
 */
static union rule rule_from_dispatch(struct code *code, const struct state *dispatch)
{
	union rule rule = rule_from_entry(code, dispatch->addr, true);
	bool keeps_fp = is_same(dispatch->fp, first_fp);

	if (rule.kind == RULE_FROM_SP && dispatch->fp_slot.base == LOST && (keeps_fp || rule.fp_at))
		return make_rule(RULE_FROM_SP, rule.offset + dispatch->sp.offset, rule.fp_at);
	return rule.kind == RULE_FROM_FP && keeps_fp ? rule : no_rule;
}

union rule flow_derive_rule(struct code *code, uint64_t pc, bool interrupted)
{
	SCOPED(run_release) struct run run = { .code = code };
	struct object_function function;

	if (object_find_function(code->object, pc - !interrupted, &function) && !function.is_label)
		run.function_end = function.range.end;
	run_to_returns(&run, pc, interrupted);

	union rule rule = run_result(&run);

	if (rule.kind == RULE_NO_CFI)
		rule = rule_from_entry(code, pc, interrupted);
	if (rule.kind == RULE_NO_CFI && run.dispatch.addr)
		rule = rule_from_dispatch(code, &run.dispatch);
	return rule;
}

union rule flow_derive_rule_to_returns(struct code *code, uint64_t pc, bool interrupted)
{
	SCOPED(run_release) struct run run = { .code = code };

	run_to_returns(&run, pc, interrupted);
	return run_result(&run);
}
