/* The unwinder's struct arch for x86-64, and its steps out of code that has no rule. */
#include "lib/arch/x86/decode.h"
#include "lib/arch/x86/registers.h"
#include "lib/unwind/walk.h"

static bool follows_call(const struct mapping *mapping, uint64_t addr, uint64_t *callee)
{
	struct cursor direct = cursor_of(mapping_code(mapping, addr - 5));

	if (cursor_u8(&direct) == 0xe8) {
		*callee = addr + cursor_int(&direct, 4);
		return true;
	}
	for (size_t size = 2; size <= 7; size++) {
		struct cursor code = cursor_of(mapping_code(mapping, addr - size));

		if (x86_is_indirect_call(cursor_bytes(&code, size)))
			return true;
	}
	return false;
}

static bool return_from(struct walk *walk, int words_pushed)
{
	return walk_return(walk, walk->regs.value[X86_RSP] + 8 * (uint64_t)(words_pushed + 1), -8,
			   0);
}

/* Lazy binding pushes at most two words above the return address, and neither points to code. */
static bool step_out_of_stub(struct walk *walk)
{
	uint64_t word;

	for (int pushed = 0; pushed < 3; pushed++) {
		if (!walk_read(walk, walk->regs.value[X86_RSP] + 8 * (uint64_t)pushed, &word))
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

static bool step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	if (kind == RULE_PLT)
		return step_out_of_stub(walk);
	if (walk->interrupted && is_in_clone(walk))
		return walk->regs.value[X86_RAX] ? return_from(walk, 0)
						 : walk_stop(walk, STACK_COMPLETE);
	return walk_follow_frame_pointer(walk, NULL, NULL);
}

const struct arch arch_x86_64 = {
	.machine = EM_X86_64,
	.sp = X86_RSP,
	.fp = X86_RBP,
	.link = NO_REGISTER,
	.register_count = X86_RIP,
	.callee_saved = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 |
			1 << X86_R15,
	.address_mask = UINT64_MAX,
	.sample_pc = X86_PERF_REG_IP,
	.dwarf_numbers = x86_dwarf_numbers,
	.sample_register_count = X86_PERF_REG_COUNT,
	.signal_return = { "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9 }, /* mov $15,%rax; syscall */
	.signal_call_size = 2,
	.signal_registers_at = 40,
	.signal_order = x86_sigcontext_order,
	.follows_call = follows_call,
	.step_without_cfi = step_without_cfi,
};
