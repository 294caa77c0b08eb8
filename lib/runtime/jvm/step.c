#include "lib/runtime/jvm/step.h"

#include "lib/arch/x86/registers.h"
#include "lib/runtime/jvm/interpreted.h"
#include "lib/runtime/jvm/sites.h"
#include "lib/runtime/vm/scan.h"

static const union rule frameless = { .kind = RULE_FROM_SP, .offset = 8, .pc_at = -8 };
static const union rule aligned = { .kind = RULE_FROM_SP, .offset = 16, .pc_at = -8 };
static const union rule by_fp = { .kind = RULE_FROM_FP, .offset = 16, .pc_at = -8, .fp_at = -16 };
static const union rule by_fp_after_word = {
	.kind = RULE_FROM_FP, .offset = 24, .pc_at = -8, .fp_at = -24
};

enum evidence {
	RULE_IS_A_GUESS,
	RULE_IS_KNOWN, /* so a caller whose code is gone, or which is at a safepoint, is accepted */
};

/* Steps by the rule if it leads to a return address. Otherwise only `walk->end` may change. */
static bool try_rule(struct jvm *jvm, struct walk *walk, union rule rule, enum evidence evidence)
{
	unsigned int base = rule.kind == RULE_FROM_SP ? X86_RSP : X86_RBP;
	uint64_t cfa = walk->regs.value[base] + rule.offset, pc, callee;

	if (!rule.bits || !walk_knows(walk, base) || cfa <= walk->regs.value[X86_RSP])
		return false;
	if (!walk_peek(walk, cfa - 8, &pc))
		return evidence == RULE_IS_KNOWN && walk_stop_outside(walk, cfa - 8);
	if (!jvm_is_in_code_cache(jvm, pc)) {
		if (!walk_follows_call(walk, pc, &callee))
			return false;
	} else if (evidence == RULE_IS_A_GUESS) {
		const struct site *caller = jvm_site(jvm, pc, false);

		if (!caller || !caller->follows_call)
			return false;
	}
	return walk_return(walk, cfa, rule.pc_at, rule.fp_at);
}

static union rule whole_frame(const struct blob *blob)
{
	if (blob->frame_size < 16)
		return (union rule){ 0 };
	return (union rule){
		.kind = RULE_FROM_SP, .offset = (int)blob->frame_size, .pc_at = -8, .fp_at = -16
	};
}

static bool step_out_of_nmethod(struct jvm *jvm, struct walk *walk, struct site *site)
{
	struct blob *blob = site->blob;
	size_t depth = walk->depth;
	uint64_t pc = walk->pc;

	/* To deoptimize a frame, HotSpot replaces its return address and keeps the real one in it.
	 */
	if (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]) {
		if (!walk_read(walk, walk->regs.value[X86_RSP] + blob->original_pc_at, &pc))
			return false;
		site = jvm_site(jvm, pc, false);
		if (!site || site->blob != blob)
			return false;
	} else if (walk->interrupted && pc >= blob->body.end) {
		return try_rule(jvm, walk, frameless, RULE_IS_A_GUESS); /* a stub for one call */
	}

	bool is_at_call = site->follows_call && site->rule.bits == whole_frame(blob).bits;
	bool has_moved =
		try_rule(jvm, walk, site->rule, is_at_call ? RULE_IS_KNOWN : RULE_IS_A_GUESS) ||
		try_rule(jvm, walk, whole_frame(blob), RULE_IS_A_GUESS) ||
		try_rule(jvm, walk, site->rule, RULE_IS_KNOWN);

	/* If the frame does not fit the code, that code has replaced the one that was sampled. */
	if (has_moved || walk->end != STACK_MANAGED_UNREAD)
		jvm_add_site_frames(jvm, site, depth);

	return has_moved;
}

/*
 * An adapter moves the return address through rax as it makes room for arguments. One that leads
 * to the interpreter keeps the caller's stack pointer in r13. The others have a caller that needs
 * only rbp.
 */
static bool step_out_of_adapter(struct jvm *jvm, struct walk *walk)
{
	enum {
		MAX_ARGUMENT_BYTES = 2 * 8 * 256,
		LONGEST_COPY = 64, /* in instructions */
	};
	uint64_t sp = walk->regs.value[X86_RSP], sender_sp = walk->regs.value[X86_R13], pc = 0;
	struct scan s = { .vm = jvm->vm, .range = { walk->pc, UINT64_MAX }, .next = walk->pc };

	if (!walk->interrupted)
		return false;
	/* After it has moved the stack pointer, it only copies arguments and jumps. */
	while (s.count < LONGEST_COPY && scan_next(&s) && s.insn.effect == EFFECT_NONE &&
	       s.insn.flow == FLOW_NEXT)
		;
	if (s.count < LONGEST_COPY && s.insn.flow != FLOW_INDIRECT &&
	    try_rule(jvm, walk, frameless, RULE_IS_A_GUESS))
		return true;
	if (sender_sp - sp > MAX_ARGUMENT_BYTES)
		sender_sp = sp;
	walk_peek(walk, sp, &pc);
	return jvm_return_to(jvm, walk, pc, MAX(sender_sp, sp + 8)) ||
	       jvm_return_to(jvm, walk, walk->regs.value[X86_RAX], sender_sp);
}

static bool step_out_of_stub(struct jvm *jvm, struct walk *walk, const struct site *site)
{
	const struct blob *blob = site->blob;
	uint64_t sp = walk->regs.value[X86_RSP], fp = walk->regs.value[X86_RBP];

	if (walk->pc == jvm->call_stub_return)
		return walk_knows(walk, X86_RBP) && walk_return(walk, fp + 16, -8, -16);
	if (!walk->interrupted && blob->frame_size)
		return try_rule(jvm, walk, whole_frame(blob), RULE_IS_KNOWN) ||
		       try_rule(jvm, walk, by_fp, RULE_IS_A_GUESS);
	if (try_rule(jvm, walk, site->rule, RULE_IS_A_GUESS))
		return true;
	/* Here rbp may be that of an outer frame, with compiled frames in between. */
	if ((fp + 16 - sp <= blob->frame_size || !jvm_has_code_address(jvm, walk, sp, fp)) &&
	    try_rule(jvm, walk, by_fp, RULE_IS_A_GUESS))
		return true;
	/* The entry barrier of Java 20 and later pushes a word before its frame record. */
	if (try_rule(jvm, walk, by_fp_after_word, RULE_IS_A_GUESS))
		return true;
	/* A stub that unwinds an exception has no frame, but may align the stack for a call. */
	return !blob->frame_size &&
	       (try_rule(jvm, walk, frameless, RULE_IS_A_GUESS) ||
		(!walk->interrupted && try_rule(jvm, walk, aligned, RULE_IS_A_GUESS)));
}

/* The interpreter's new frames all return to one address until they have been filled in. */
static bool step_out_of_deoptimization(struct jvm *jvm, struct walk *walk, const struct site *site)
{
	struct walk caller = *walk;

	if (walk->interrupted)
		return false;
	if (try_rule(jvm, &caller, by_fp, RULE_IS_A_GUESS) && jvm_site(jvm, caller.pc, false) &&
	    jvm_site(jvm, caller.pc, false)->blob->kind == BLOB_INTERPRETER &&
	    walk->regs.value[X86_RBP] - walk->regs.value[X86_RSP] <= site->blob->frame_size) {
		jvm->skeleton_pc = caller.pc;
		*walk = caller;
		return true;
	}
	return try_rule(jvm, walk, whole_frame(site->blob), RULE_IS_A_GUESS);
}

static bool step_out_of(struct jvm *jvm, struct walk *walk, struct site *site)
{
	switch (site->blob->kind) {
	case BLOB_NMETHOD:
	case BLOB_NATIVE_WRAPPER:
		return step_out_of_nmethod(jvm, walk, site);
	case BLOB_INTERPRETER:
		return jvm_step_interpreted(jvm, walk);
	case BLOB_ADAPTERS:
		return step_out_of_adapter(jvm, walk);
	case BLOB_FRAMELESS:
		return walk->interrupted && try_rule(jvm, walk, frameless, RULE_IS_A_GUESS);
	case BLOB_DEOPTIMIZATION:
		return step_out_of_deoptimization(jvm, walk, site);
	case BLOB_CONTINUATION:
		return walk_stop(walk, STACK_OFF_STACK);
	default:
		return step_out_of_stub(jvm, walk, site);
	}
}

enum step_result jvm_step(struct vm *vm, struct walk *walk)
{
	struct jvm *jvm = vm->state;
	size_t depth = walk->depth;

	if (!jvm_is_in_code_cache(jvm, walk_address(walk)))
		return STEP_DECLINED;
	if (!depth || !vm->frames.count)
		jvm->skeleton_pc = 0;

	struct site *site = jvm_site(jvm, walk->pc, walk->interrupted);

	walk->end = STACK_MANAGED_UNREAD;
	if (site) {
		bool has_moved = step_out_of(jvm, walk, site);

		vm_add_frame(vm, depth, (struct vm_frame){ .function = &site->blob->name });
		return has_moved ? STEP_MOVED : STEP_STOPPED;
	}
	vm_note_death(vm, vm->sample_ns);
	/* With -XX:+PreserveFramePointer the walk can go on, and a perf map may name the frame. */
	vm_add_frame(vm, depth, (struct vm_frame){ 0 });
	return walk->runtime_keeps_fp ? STEP_DECLINED : STEP_STOPPED;
}

void jvm_add_leaf(struct vm *vm, const struct mapping *mapping UNUSED, uint64_t pc)
{
	struct jvm *jvm = vm->state;
	struct site *site = jvm_site(jvm, pc, true);

	if (!site)
		return;
	if (site->blob->kind <= BLOB_NATIVE_WRAPPER && pc < site->blob->body.end)
		jvm_add_site_frames(jvm, site, 0);
	vm_add_frame(vm, 0, (struct vm_frame){ .function = &site->blob->name });
}
