#include "lib/unwind/fiber.h"

enum {
	LONGEST_TRAMPOLINE = 64, /* in instructions, over all its paths */
	LONGEST_ARM64_TRAMPOLINE = 6,
	PAGE_BYTES = 4096,
};

struct trampoline_search {
	struct code *code;
	unsigned int steps;
	bool has_call;
};

/*
 * The stack is 16-byte aligned at a call and after a return, but not at a function's entry. So code
 * that calls without first moving the stack pointer was not itself called.
 */
static bool ends_without_frame(struct trampoline_search *search, uint64_t addr)
{
	while (++search->steps <= LONGEST_TRAMPOLINE) {
		union instruction next = code_instruction(search->code, addr);

		if (next.control == CONTROL_TRAP)
			return true;
		if (next.control == CONTROL_UNKNOWN || next.control == CONTROL_RETURN ||
		    (next.control == CONTROL_JUMP && next.is_indirect) ||
		    next.effect == EFFECT_PUSH_FP || next.effect == EFFECT_POP_FP ||
		    next.effect == EFFECT_LEAVE || next.effect == EFFECT_SP_FROM_FP ||
		    (next.effect == EFFECT_ADD_SP && next.number % 16))
			return false;
		if (next.control == CONTROL_CALL) {
			search->has_call = true;
			if (!next.is_indirect &&
			    code_callee(search->code, instruction_target(next, addr)) ==
				    CALLEE_NEVER_RETURNS)
				return true;
		}
		if (next.control == CONTROL_BRANCH &&
		    !ends_without_frame(search, instruction_target(next, addr)))
			return false;
		addr = next.control == CONTROL_JUMP ? instruction_target(next, addr)
						    : addr + next.size;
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

	/* The cold part of a function has no prologue either, and often ends in abort(). */
	return arch_x86_64.follows_call(&(struct mapping){ .object = code->object }, return_addr,
					&callee) &&
	       !callee && object_find_function(code->object, return_addr - 1, &function) &&
	       function.name.size &&
	       !memmem(function.name.data, function.name.size, ".cold", strlen(".cold")) &&
	       fiber_is_trampoline(code, function.range.start);
}

/*
 * A function that calls without saving the link register can never return, and none takes an
 * argument from a callee-saved register, as glibc's trampoline does before it jumps.
 */
bool fiber_is_arm64_trampoline(const struct object *object, uint64_t elf_addr)
{
	struct cursor c = cursor_of(elf_file_bytes_at(object->file, elf_addr));
	bool has_odd_argument = false;

	for (int i = 0; i < LONGEST_ARM64_TRAMPOLINE; i++) {
		uint32_t word = cursor_u32(&c);
		bool is_call = word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000;
		bool is_move = ((word & 0x7fe0ffe0) == 0x2a0003e0 && (word >> 16 & 31) != 30) ||
			       (word & 0x7f800000) == 0x52800000;
		bool is_zero_test = (word & 0x7e000000) == 0x34000000; /* cbz or cbnz */
		bool is_hint =
			(word & 0xffffff3f) == 0xd503241f || word == 0xd503201f; /* bti or nop */

		if (is_call || (has_odd_argument && word >> 26 == 0x05))
			return true;
		/* mov x0, x19 up to mov x0, x28 */
		has_odd_argument |=
			(word & 0xffe0ffff) == 0xaa0003e0 && (word >> 16 & 31) - 19 < 10;
		if (!is_move && !is_zero_test && !is_hint)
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

/* Wrong rules often lead to a zero, so it counts only if two independent ones agree on its place.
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
