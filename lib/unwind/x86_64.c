/* x86-64: its registers, and how far code without CFI can be trusted. */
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

#define CODE(text) ((struct bytes){ text, sizeof(text) - 1 })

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

static bool sets_frame_pointer(struct bytes code)
{
	const struct bytes forms[] = {
		CODE("\x48\x89\xe5"),	  /* mov %rsp,%rbp */
		CODE("\x48\x8b\xec"),	  /* the same, in its other encoding */
		CODE("\x48\x8d\x2c\x24"), /* lea (%rsp),%rbp, as Go has it */
		CODE("\x48\x8d\x6c\x24"), /* the same with an 8-bit offset */
		CODE("\x48\x8d\xac\x24"), /* and with a 32-bit one */
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (memmem(code.data, code.size, forms[i].data, forms[i].size))
			return true;
	return false;
}

static struct bytes code_at(const struct mapping *mapping, uint64_t runtime_addr)
{
	if (!mapping || !mapping->object->file)
		return (struct bytes){ "", 0 };
	return elf_file_bytes_at(mapping->object->file, runtime_addr - mapping->bias);
}

static bool code_is(const struct walk *walk, uint64_t runtime_addr, struct bytes expected)
{
	struct bytes code = code_at(walk->mapping, runtime_addr);

	return code.size >= expected.size && !memcmp(code.data, expected.data, expected.size);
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

/*
 * If code does not keep a frame pointer, the register may still hold that of a function further
 * up, and following it would skip frames unnoticed. Then the call before the return address leads
 * to a function with CFI, which this code is not.
 */
static bool skips_a_frame(const struct walk *walk, uint64_t return_addr)
{
	const struct mapping *mapping = space_find(walk->space, return_addr - 1);
	struct cursor call = cursor_of(code_at(mapping, return_addr - 5));
	struct code_range range;

	if (cursor_u8(&call) != 0xe8)
		return false;

	uint64_t target = return_addr + cursor_int(&call, 4) - mapping->bias;

	return !object_is_plt(mapping->object, target) &&
	       fde_index_find(object_fdes(mapping->object), mapping->object->file, target, &range);
}

static bool step_by_frame_pointer(struct walk *walk, enum rule_kind kind)
{
	enum {
		FARTHEST_FRAME = 8 << 20
	};
	uint64_t fp = walk->regs.value[RBP], return_addr;

	if (!walk_knows(walk, RBP) || fp % 8 || fp - walk->regs.value[RSP] > FARTHEST_FRAME)
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	if (!walk_read(walk, fp + 8, &return_addr))
		return false;
	if (!space_find(walk->space, return_addr - 1) ||
	    (kind == RULE_UNKNOWN_CODE && skips_a_frame(walk, return_addr)))
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	return walk_return(walk, fp + 16, -8, -16);
}

/* glibc ends the CFI of clone just before its system call, which returns on two stacks. */
static bool is_in_clone(const struct walk *walk)
{
	return code_is(walk, walk->pc - 2, CODE("\x0f\x05\x48\x85\xc0\x7c")) &&
	       code_is(walk, walk->pc + 5, CODE("\x74\x01\xc3"));
}

static bool has_pushed_nothing(const struct walk *walk)
{
	struct object_function function;
	uint64_t elf_addr = walk->pc - walk->mapping->bias;

	if (code_is(walk, walk->pc, CODE("\xc3")) ||
	    code_is(walk, walk->pc, CODE("\x55\x48\x89\xe5")))
		return true;
	return object_find_function(walk->mapping->object, elf_addr, &function) &&
	       function.range.start == elf_addr;
}

static bool step_without_cfi(struct walk *walk, enum rule_kind kind)
{
	if (kind == RULE_PLT)
		return step_out_of_stub(walk);
	if (walk->interrupted && walk->mapping->object->file) {
		if (is_in_clone(walk))
			return walk->regs.value[RAX] ? return_from(walk, 0)
						     : walk_stop(walk, STACK_COMPLETE);
		if (has_pushed_nothing(walk))
			return return_from(walk, 0);
		if (code_is(walk, walk->pc - 1, CODE("\x55\x48\x89\xe5")))
			return return_from(walk, 1);
	}
	if (kind == RULE_FRAMELESS)
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	return step_by_frame_pointer(walk, kind);
}

const struct arch arch_x86_64 = {
	.machine = EM_X86_64,
	.sp = RSP,
	.fp = RBP,
	.register_count = RIP,
	.callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
	.sample_mask = 0xff01ff,
	.sample_pc = 8,
	.dwarf_numbers = dwarf_numbers,
	.sample_register_count = ARRAY_SIZE(dwarf_numbers),
	.sets_frame_pointer = sets_frame_pointer,
	.step_without_cfi = step_without_cfi,
};
