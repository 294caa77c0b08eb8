/*
 * Unwinds Go code. Its pclntab gives the size of the frame at each instruction, which is all that a
 * step needs until the runtime switches stacks. The runtime leaves a goroutine's stack for the
 * thread's own (g0) to run C, the garbage collector or the vDSO, and switches back when C calls Go.
 * We show one stack: the goroutine's, with the frames from g0 where they were called. A sample's
 * stack copy holds only the stack that was current, so the other one has to come from a second
 * copy, made by BPF, or from the kernel's call chain.
 */
#include "lib/runtime/go/unwind.h"

#include "lib/unwind/extension.h"

enum go_role {
	GO_PLAIN,
	GO_INJECTED,	 /* a signal handler faked a call of it from the interrupted code */
	GO_SWITCHES,	 /* its stack pointer may be anywhere, but its frame pointer stays */
	GO_SYSTEM_STACK, /* it saves the goroutine's sp in g.sched, then switches to g0 */
	GO_CALLS_C,	 /* the same, unless it is on g0 already */
	GO_CALLED_BY_C,
	GO_OUTERMOST,
};

static enum go_role role_of(const struct go_function *function)
{
	static const struct {
		const char *name;
		enum go_role role;
	} known[] = {
		{ "runtime.systemstack", GO_SYSTEM_STACK },
		{ "runtime.asmcgocall", GO_CALLS_C },
		{ "runtime.cgocallback", GO_CALLED_BY_C },
		{ "runtime.asyncPreempt", GO_INJECTED },
		{ "runtime.sigpanic", GO_INJECTED },
		/* The pclntab marks it as outermost, but the interrupted code lies beyond it. */
		{ "runtime.sigtramp", GO_PLAIN },
		/* These reset g0's stack to run the scheduler, and never return. */
		{ "runtime.mcall", GO_OUTERMOST },
		{ "runtime.morestack", GO_OUTERMOST },
		/* Older versions of Go do not mark these as outermost. */
		{ "runtime.goexit", GO_OUTERMOST },
		{ "runtime.mstart", GO_OUTERMOST },
		{ "runtime.rt0_go", GO_OUTERMOST },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strcmp(function->name, known[i].name))
			return known[i].role;
	if (function->is_outermost)
		return GO_OUTERMOST;
	return function->switches_stacks ? GO_SWITCHES : GO_PLAIN;
}

static bool find_rule(struct object *object, uint64_t elf_addr, union rule *out)
{
	const struct go_table *table = object_go_table(object);
	struct go_function function;

	if (!go_table_find(table, elf_addr, &function))
		return false;

	/*
	 * On arm64, crosscall2 has a C frame layout, so its rule is derived from its instructions.
	 */
	if (object->file->header.e_machine == EM_AARCH64 && !strcmp(function.name, "crosscall2")) {
		*out = (union rule){ .kind = RULE_NO_CFI };
		return true;
	}

	enum go_role role = role_of(&function);
	int32_t size = go_frame_size(table, &function, elf_addr);

	*out = (union rule){ .kind = role == GO_OUTERMOST ? RULE_OUTERMOST : RULE_EXTENSION };
	out->offset = size;
	out->role = role;
	out->function_offset = MIN(elf_addr - function.range.start, UINT16_MAX);
	return out->offset == size;
}

static bool has_link_register(const struct walk *walk)
{
	return walk->arch->link != NO_REGISTER;
}

/*
 * The address of the frame record in a frame of that size at `sp`. The frame pointer points there
 * once the function has set it.
 */
static uint64_t frame_record(const struct walk *walk, uint64_t sp, int size)
{
	return has_link_register(walk) ? sp - 8 : sp + size - 8;
}

static bool step_from(struct walk *walk, uint64_t sp, int size)
{
	const struct arch *arch = walk->arch;
	uint64_t record = frame_record(walk, sp, size), fp = walk->regs.value[arch->fp], pc;
	bool knows_fp = walk_knows(walk, arch->fp);
	/* Assembly may move sp further before it calls C, but the record stays where fp points. */
	if (has_link_register(walk) && knows_fp && !walk->interrupted &&
	    fp - record < (uint64_t)size)
		record = fp;

	bool has_record = size && (!walk->interrupted || (knows_fp && fp == record));

	walk->frame_record = has_record ? record : 0;
	if (has_link_register(walk) && !size ? !walk_register(walk, arch->link, &pc)
					     : !walk_read(walk, record + 8, &pc))
		return false;
	if (has_record)
		knows_fp = walk_peek(walk, record, &fp);
	walk->regs.known = 0;
	if (knows_fp)
		registers_set(&walk->regs, arch->fp, fp);
	walk_enter_caller(walk, pc, sp + size + (has_link_register(walk) ? 0 : 8));
	return true;
}

/*
 * Whether a frame at `sp` would have a valid return address. With `strictly`, that address must
 * follow a direct call of the current function.
 */
static bool has_frame_at(const struct walk *walk, uint64_t sp, union rule rule, bool strictly)
{
	struct walk trial = *walk;
	uint64_t callee;

	return step_from(&trial, sp, rule.offset) && walk_follows_call(walk, trial.pc, &callee) &&
	       (!strictly || callee == walk_address(walk) - rule.function_offset);
}

/*
 * When runtime.asmcgocall is entered on g0, it does not switch stacks. It then saves a nil g and
 * its old stack pointer in its frame; this reads that stack pointer.
 */
static bool find_unswitched_sp(const struct walk *walk, uint64_t *out)
{
	uint64_t sp = walk->regs.value[walk->arch->sp], saved_g;

	return !walk->interrupted &&
	       walk_peek(walk, sp + (has_link_register(walk) ? 0 : 48), &saved_g) && !saved_g &&
	       walk_peek(walk, sp + (has_link_register(walk) ? 8 : 40), out);
}

/* Steps to the goroutine's frames that called the C code, as Go's own tracebacks do. */
static bool step_over_c(struct walk *walk, union rule rule)
{
	if (walk->interrupted || !step_from(walk, walk->regs.value[walk->arch->sp], rule.offset))
		return walk_stop(walk, STACK_OFF_STACK);
	walk->interrupted = true; /* no call precedes the address that the runtime left there */
	walk->has_skipped = true;
	return true;
}

static bool step_across_switch(struct walk *walk, union rule rule)
{
	enum {
		PROLOGUE_SIZE = 14
	};
	uint64_t sp = walk->regs.value[walk->arch->sp], fp = walk->regs.value[walk->arch->fp];
	bool leaves = rule.role == GO_SYSTEM_STACK || rule.role == GO_CALLS_C;
	/*
	 * systemstack and asmcgocall have no frame on x86-64 before Go 1.21, and on arm64 they
	 * overwrite the frame pointer.
	 */
	bool has_record = rule.offset && walk_knows(walk, walk->arch->fp) &&
			  !(leaves && has_link_register(walk)) &&
			  rule.function_offset >= PROLOGUE_SIZE;
	uint64_t own_sp = has_record ? fp - frame_record(walk, 0, rule.offset)
			  : leaves   ? walk->second_stack_sp
				     : 0;

	if (walk->interrupted && has_frame_at(walk, sp, rule, true))
		return step_from(walk, sp, rule.offset);
	if (rule.role == GO_CALLS_C && !has_record)
		find_unswitched_sp(walk, &own_sp);
	if (rule.role == GO_CALLED_BY_C)
		walk->second_stack_sp = sp + rule.offset + (has_link_register(walk) ? 0 : 8);
	/* If the collector moves a goroutine's stack, the fp that was saved on g0 goes stale. */
	if (rule.role == GO_SYSTEM_STACK && !walk->interrupted && walk->second_stack_sp &&
	    !has_frame_at(walk, own_sp, rule, false))
		own_sp = walk->second_stack_sp;
	if (own_sp && has_frame_at(walk, own_sp, rule, false)) {
		walk->interrupted = false;
		return step_from(walk, own_sp, rule.offset);
	}
	if (rule.role == GO_CALLED_BY_C)
		return step_over_c(walk, rule);
	if (has_record ||
	    (leaves && !has_link_register(walk) && walk_knows(walk, walk->arch->fp))) {
		walk->frame_record = fp;
		walk->has_skipped |= !has_record; /* the frame record is its caller's */
	}
	return walk_stop(walk, STACK_OFF_STACK);
}

static bool step(void *state UNUSED, struct walk *walk, union rule rule)
{
	if (rule.role > GO_INJECTED)
		return step_across_switch(walk, rule);
	if (!step_from(walk, walk->regs.value[walk->arch->sp], rule.offset))
		return false;
	if (rule.role == GO_INJECTED) {
		uint64_t sp = walk->regs.value[walk->arch->sp], link;

		walk->interrupted = true;
		/* On arm64 the signal handler pushed the link register before it faked the call. */
		if (has_link_register(walk) && walk_peek(walk, sp, &link)) {
			registers_set(&walk->regs, walk->arch->link, link);
			registers_set(&walk->regs, walk->arch->sp, sp + 16);
		}
	}
	return true;
}

static const struct unwind_extension extension = { .find_rule = find_rule, .step = step };

const struct runtime_ops go_runtime = { .unwind = &extension };
