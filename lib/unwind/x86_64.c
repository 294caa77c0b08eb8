/* x86-64: its registers, and how far code without CFI can be trusted. */
#include "lib/base/text.h"
#include "lib/unwind/instruction.h"
#include "lib/unwind/walk.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

static const uint8_t dwarf_numbers[] = {
	RAX,
	RBX,
	RCX,
	RDX,
	RSI,
	RDI,
	RBP,
	RSP,
	RIP,
	/* flags and the six segment registers */
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	NO_REGISTER,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
};

/* As the kernel's struct sigcontext has them; the instruction pointer follows. */
static const uint8_t signal_order[] = { R8,  R9,  R10, R11, R12, R13, R14, R15,
					RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP };

static bool follows_call(const struct mapping *mapping, uint64_t addr, uint64_t *callee)
{
	struct cursor direct = cursor_of(mapping_code(mapping, addr - 5));

	if (cursor_u8(&direct) == 0xe8) {
		*callee = addr + cursor_int(&direct, 4);
		return true;
	}
	for (size_t size = 2; size <= 7; size++) {
		struct cursor code = cursor_of(mapping_code(mapping, addr - size));
		struct cursor call = cursor_of(cursor_bytes(&code, size));

		if (cursor_u8(&call) == 0xff && x86_operand_take(&call) == 2 && !call.overrun &&
		    !call.left)
			return true;
	}
	return false;
}

static bool return_from(struct walk *walk, int words_pushed)
{
	return walk_return(walk, walk->regs.value[RSP] + 8 * (uint64_t)(words_pushed + 1), -8, 0);
}

/* Lazy binding pushes at most two words above the return address, and neither points to code. */
static bool step_out_of_stub(struct walk *walk)
{
	uint64_t word;

	for (int pushed = 0; pushed < 3; pushed++) {
		if (!walk_read(walk, walk->regs.value[RSP] + 8 * (uint64_t)pushed, &word))
			return false;
		if (space_find(walk->space, word))
			return return_from(walk, pushed);
	}
	return walk_stop(walk, STACK_NO_UNWIND_INFO);
}

/* glibc ends the CFI of clone just before its system call, which returns on two stacks. */
static bool is_in_clone(const struct walk *walk)
{
	for (int past = 0; past <= 7; past++)
		if (mapping_code_is(walk->mapping, walk->pc - past - 2,
				    CODE("\x0f\x05\x48\x85\xc0\x7c")) &&
		    mapping_code_is(walk->mapping, walk->pc - past + 5, CODE("\x74\x01\xc3")))
			return true;
	return false;
}

/*
 * With -X perf, Python enters each function through a trampoline that pushes one word, calls the
 * interpreter and returns. Before 3.14 it keeps no frame pointer, and its unwind table, if it has
 * one, sits in a buffer until the process ends. The stack's alignment tells whether the word is
 * there, and only a call in Python itself leads to a trampoline.
 */
static bool is_in_python_trampoline(const struct walk *walk, int words_pushed)
{
	uint64_t sp = walk->regs.value[RSP], addr, callee = 0;

	if ((walk_knows(walk, RBP) && walk->regs.value[RBP] == sp) ||
	    !walk_peek(walk, sp + 8 * (uint64_t)words_pushed, &addr))
		return false;

	const struct mapping *caller = space_find(walk->space, addr);
	const char *name = caller ? path_base(caller->object->identity.path) : "";

	return (text_starts_with(name, "python3") || text_starts_with(name, "libpython3")) &&
	       follows_call(caller, addr, &callee);
}

static bool step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	int words_pushed = walk->regs.value[RSP] % 16 == 0;

	if (kind == RULE_JIT && is_in_python_trampoline(walk, words_pushed))
		return return_from(walk, words_pushed);
	if (kind == RULE_PLT)
		return step_out_of_stub(walk);
	if (walk->interrupted && is_in_clone(walk))
		return walk->regs.value[RAX] ? return_from(walk, 0)
					     : walk_stop(walk, STACK_COMPLETE);
	return walk_follow_frame_pointer(walk);
}

const struct arch arch_x86_64 = {
	.machine = EM_X86_64,
	.sp = RSP,
	.fp = RBP,
	.link = NO_REGISTER,
	.register_count = RIP,
	.callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
	.address_mask = UINT64_MAX,
	.sample_pc = 8,
	.dwarf_numbers = dwarf_numbers,
	.sample_register_count = ARRAY_SIZE(dwarf_numbers),
	.signal_return = { "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9 }, /* mov $15,%rax; syscall */
	.signal_call_size = 2,
	.signal_registers_at = 40,
	.signal_order = signal_order,
	.follows_call = follows_call,
	.step_without_cfi = step_without_cfi,
};
