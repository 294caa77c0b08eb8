/* The unwinder's struct arch for arm64, and its steps out of code that has no rule. */
#include "lib/arch/arm64/decode.h"
#include "lib/arch/arm64/registers.h"
#include "lib/unwind/walk.h"

static bool follows_call(const struct mapping *mapping, uint64_t addr, uint64_t *callee)
{
	uint64_t call_addr = addr - ARM64_INSN_SIZE;

	return arm64_is_call(mapping_code(mapping, call_addr), call_addr, callee);
}

static bool return_by_link(struct walk *walk, int frame_size)
{
	return walk_return(walk, walk->regs.value[ARM64_SP] + frame_size, 0, 0);
}

/*
 * Only the first PLT entry, which calls the dynamic loader, has a frame. It makes that frame with
 * `stp x16, x30, [sp, #-16]!`.
 */
static bool step_out_of_stub(struct walk *walk)
{
	for (uint64_t addr = walk->pc - 4; addr >= walk->pc - 16; addr -= 4)
		if (mapping_code_is(walk->mapping, addr, CODE("\xf0\x7b\xbf\xa9")))
			return return_by_link(walk, 16);
	return return_by_link(walk, 0);
}

/*
 * A sample may land before a function has saved the link register, or in one that never does. The
 * frame pointer is then the caller's, and following it would skip that caller.
 */
static bool has_own_frame(const struct walk *walk)
{
	uint64_t mask = walk->arch->address_mask, link = walk->regs.value[ARM64_LR] & mask, saved,
		 callee;
	struct object_function function;

	if (!walk_knows(walk, ARM64_LR) || !walk_follows_call(walk, link, &callee) ||
	    (walk_peek(walk, walk->regs.value[ARM64_FP] + 8, &saved) && (saved & mask) == link))
		return true;
	/*
	 * A link register that points into the function itself is left from a call that it made,
	 * for which it must have set up its frame.
	 */
	return object_find_function(walk->mapping->object, walk->pc - walk->mapping->bias,
				    &function) &&
	       link - walk->mapping->bias - function.range.start <
		       function.range.end - function.range.start;
}

static bool step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	if (kind == RULE_PLT)
		return step_out_of_stub(walk);
	if (kind == RULE_NO_CFI && walk->interrupted && !has_own_frame(walk))
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	return walk_follow_frame_pointer(walk, NULL, NULL);
}

const struct arch arch_arm64 = {
	.machine = EM_AARCH64,
	.sp = ARM64_SP,
	.fp = ARM64_FP,
	.link = ARM64_LR,
	.register_count = ARM64_PC,
	.callee_saved = (UINT64_C(1) << ARM64_SP) - (UINT64_C(1) << ARM64_X19),
	.address_mask = ARM64_ADDRESS_MASK,
	.sample_pc = ARM64_PC,
	.sample_register_count = ARM64_PC,
	.signal_return = { "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8 }, /* mov x8, #139; svc #0 */
	.signal_call_size = 4,
	.signal_registers_at = 128 + 176 + 8, /* siginfo, ucontext's head, fault address */
	.follows_call = follows_call,
	.step_without_cfi = step_without_cfi,
};
