#include "lib/unwind/fiber.h"

#include "lib/arch/arm64/decode.h"
#include "lib/arch/arm64/registers.h"

enum {
	LONGEST_TRAMPOLINE = 64, /* in instructions, over all its paths */
	LONGEST_ARM64_TRAMPOLINE = 6,
	PAGE_BYTES = 4096,
};

struct trampoline_search {
	struct code *code;
	unsigned int insns_seen;
	bool has_call;
};

/*
 * The stack is 16-byte aligned at a call and after a return, but not at a function's entry. So code
 * that calls without first moving the stack pointer was not itself called.
 */
static bool ends_without_frame(struct trampoline_search *search, uint64_t addr)
{
	while (++search->insns_seen <= LONGEST_TRAMPOLINE) {
		union cached_insn next = code_insn(search->code, addr);

		if (next.flow == FLOW_TRAP)
			return true;
		if (next.flow == FLOW_UNKNOWN || next.flow == FLOW_RETURN ||
		    next.flow == FLOW_INDIRECT || next.effect == EFFECT_PUSH_FP ||
		    next.effect == EFFECT_POP_FP || next.effect == EFFECT_LEAVE ||
		    next.effect == EFFECT_SP_FROM_FP ||
		    (next.effect == EFFECT_ADD_SP && next.amount % 16))
			return false;
		if (next.flow == FLOW_CALL) {
			search->has_call = true;
			if (next.is_direct &&
			    code_callee(search->code, cached_insn_target(next, addr)) ==
				    CALLEE_NEVER_RETURNS)
				return true;
		}
		if (next.flow == FLOW_JUMP && next.continues &&
		    !ends_without_frame(search, cached_insn_target(next, addr)))
			return false;
		addr = next.continues ? addr + next.size : cached_insn_target(next, addr);
	}
	return false;
}

bool fiber_is_trampoline(struct code *code, uint64_t elf_addr)
{
	struct trampoline_search search = { .code = code };

	return ends_without_frame(&search, elf_addr) && search.has_call;
}

bool fiber_is_called_by_trampoline(struct code *code, uint64_t return_addr)
{
	struct object_function function;
	uint64_t callee = 0;

	/* A NAME.cold fragment resembles a trampoline: it has no prologue, and may never return. */
	return arch_x86_64.follows_call(&(struct mapping){ .object = code->object }, return_addr,
					&callee) &&
	       !callee && object_find_function(code->object, return_addr - 1, &function) &&
	       function.name.size &&
	       !memmem(function.name.data, function.name.size, ".cold", strlen(".cold")) &&
	       fiber_is_trampoline(code, function.range.start);
}

/*
 * Two things mark a trampoline. It calls without saving the link register, and so can never return.
 * Or, like glibc's, it takes an argument from a callee-saved register and then jumps, which no
 * ordinary function does at its entry.
 */
bool fiber_is_arm64_trampoline(const struct object *object, uint64_t elf_addr)
{
	bool has_odd_argument = false;

	for (int i = 0; i < LONGEST_ARM64_TRAMPOLINE; i++, elf_addr += ARM64_INSN_SIZE) {
		struct insn insn =
			arm64_decode(elf_file_bytes_at(object->file, elf_addr), elf_addr, NULL);
		struct operation op = insn.op;
		bool is_move = op.kind == OP_MOVE && op.base < ARM64_LR && op.reg != ARM64_SP;

		if (insn.flow == FLOW_CALL ||
		    (has_odd_argument && insn.flow == FLOW_JUMP && !insn_continues(&insn)))
			return true;
		has_odd_argument |= is_move && op.is_64_bit && op.reg == ARM64_X0 &&
				    op.base >= ARM64_X19 && op.base < ARM64_FP;
		if (!is_move && op.kind != OP_CONSTANT && op.kind != OP_COMPARE_AND_BRANCH &&
		    op.kind != OP_NOP && op.kind != OP_LANDING_PAD)
			return false;
	}
	return false;
}

/* BPF sends zeros for a page that is not in memory, as when it has been swapped out. */
static bool is_page_blank(const struct walk *walk, uint64_t addr)
{
	uint64_t page = addr & -(uint64_t)PAGE_BYTES, word;

	for (uint64_t at = MAX(page, walk->stack_addr); at - page < PAGE_BYTES; at += sizeof(word))
		if (walk_peek(walk, at, &word) && word)
			return false;
	return true;
}

/*
 * A wrong rule often reads a zero too. So a null return address counts only if the CFI and the
 * derived rule agree on the CFA.
 */
bool fiber_has_null_return(const struct walk *frame, const struct walk *caller, union rule derived)
{
	const struct arch *arch = frame->arch;
	unsigned int base = derived.kind == RULE_FROM_SP ? arch->sp : arch->fp;
	uint64_t cfa = caller->regs.value[arch->sp];

	return !caller->pc && !frame->has_followed_fp && derived.kind <= RULE_FROM_FP &&
	       walk_knows(frame, base) && frame->regs.value[base] + derived.offset == cfa &&
	       cfa % 16 == 0 && !is_page_blank(frame, cfa + derived.pc_at);
}
