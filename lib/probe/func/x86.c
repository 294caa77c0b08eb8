#include "lib/object/x86.h"
#include "lib/probe/func/step.h"

#include <capstone/capstone.h>

/* In the order of their numbers in instructions, with the names that the kernel fetches them by. */
static const struct {
	x86_reg forms[4];
	const char *name;
	bool holds_argument;
} registers[] = {
	{ { X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL }, "%ax", false },
	{ { X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL }, "%cx", true },
	{ { X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL }, "%dx", true },
	{ { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL }, "%bx", false },
	{ { X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL }, "%sp", false },
	{ { X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL }, "%bp", false },
	{ { X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL }, "%si", true },
	{ { X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL }, "%di", true },
	{ { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B }, "%r8", true },
	{ { X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B }, "%r9", true },
	{ { X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B }, "%r10", false },
	{ { X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B }, "%r11", false },
	{ { X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B }, "%r12", false },
	{ { X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B }, "%r13", false },
	{ { X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B }, "%r14", false },
	{ { X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B }, "%r15", false },
};

enum {
	STACK_POINTER = 4,
	NO_REGISTER = ARRAY_SIZE(registers),
	NO_TRACKING = X86_PREFIX_DS /* compilers put it on the jumps of switches */
};

static size_t register_number(x86_reg reg)
{
	for (size_t i = 0; i < ARRAY_SIZE(registers) * 4; i++)
		if (registers[i / 4].forms[i % 4] == reg)
			return i / 4;
	return NO_REGISTER;
}

void stepper_release(struct stepper *stepper)
{
	if (stepper->insn) {
		cs_free(stepper->insn, 1);
		cs_close(&stepper->capstone);
	}
	*stepper = (struct stepper){ 0 };
}

/*
 * The kernel looks at an AVX instruction's opcode as if it had no prefix, and so takes some for
 * jumps. None of them may be probed.
 */
static struct step vector_step(const struct vector_instruction *vector, uint64_t addr)
{
	/* By table: moves, logic and broadcasts into a vector register. */
	static const char *const harmless[] = { "", "\x10\x28\x57\x6e\x6f\x77\xef",
						"\x18\x19\x58\x59\x78\x79\x7a\x7b\x7c" };
	bool is_harmless = vector->table < ARRAY_SIZE(harmless) && vector->opcode &&
			   strchr(harmless[vector->table], vector->opcode);

	return (struct step){ .addr = addr,
			      .size = vector->size,
			      .flow = FLOW_NEXT,
			      .disturbs = is_harmless ? DISTURBS_NOTHING : DISTURBS_ARGUMENTS };
}

static enum flow flow_of(const struct stepper *s)
{
	bool is_direct = s->insn->detail->x86.operands[0].type == X86_OP_IMM;

	switch (s->insn->id) {
	case X86_INS_JMP:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_HLT:
	case X86_INS_UD2:
	case X86_INS_UD2B:
	case X86_INS_INT3:
		return FLOW_TRAP;
	case X86_INS_LJMP:
	case X86_INS_LCALL:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
	case X86_INS_IRETQ:
		return FLOW_UNKNOWN;
	default:
		return cs_insn_group(s->capstone, s->insn, CS_GRP_BRANCH_RELATIVE) ? FLOW_JUMP
										   : FLOW_NEXT;
	}
}

static bool has_refused_prefix(const cs_insn *insn)
{
	static const char refused[] = "\x26\x2e\x36\x3e\xf0", other[] = "\x64\x65\x66\x67\xf2\xf3";

	for (const uint8_t *byte = insn->bytes; byte < insn->bytes + insn->size && *byte; byte++)
		if (!strchr(other, *byte))
			return strchr(refused, *byte);
	return false;
}

static enum probing probing_of(const struct stepper *s, const struct step *step)
{
	const cs_x86 *x86 = &s->insn->detail->x86;
	bool is_branch = step->flow == FLOW_JUMP || step->target;

	if (step->is_padding || step->flow == FLOW_TRAP || has_refused_prefix(s->insn) ||
	    x86->opcode[0] == 0x90 || (step->flow != FLOW_NEXT && x86->prefix[2]) ||
	    (step->flow == FLOW_NEXT && x86->prefix[0]) ||
	    cs_insn_group(s->capstone, s->insn, CS_GRP_INT) ||
	    cs_insn_group(s->capstone, s->insn, CS_GRP_PRIVILEGE) ||
	    s->insn->id == X86_INS_SYSCALL || s->insn->id == X86_INS_PUSHFQ ||
	    s->insn->id == X86_INS_POPFQ || s->insn->id == X86_INS_XBEGIN)
		return PROBING_UNSAFE;
	return is_branch || step->is_push ? PROBING_EMULATED : PROBING_STEPPED;
}

static enum disturbance disturbance_of(const struct stepper *s)
{
	const cs_insn *insn = s->insn;
	bool only_looks = insn->id == X86_INS_CMP || insn->id == X86_INS_TEST;
	bool is_plain =
		insn->id == X86_INS_MOV || insn->id == X86_INS_LEA || insn->id == X86_INS_XOR;
	size_t written = insn->detail->x86.operands[0].type == X86_OP_REG
				 ? register_number(insn->detail->x86.operands[0].reg)
				 : NO_REGISTER;
	uint8_t read_count, written_count;
	cs_regs all_read, all_written;

	if (cs_regs_access(s->capstone, insn, all_read, &read_count, all_written, &written_count))
		return DISTURBS_FRAME;
	for (size_t i = 0; i < written_count; i++)
		if (register_number(all_written[i]) == STACK_POINTER)
			return DISTURBS_FRAME;
	if (only_looks ||
	    (is_plain && written != NO_REGISTER && !registers[written].holds_argument))
		return DISTURBS_NOTHING;
	return DISTURBS_ARGUMENTS;
}

static void describe_jump(const struct stepper *s, struct step *step)
{
	const uint8_t *opcode = s->insn->detail->x86.opcode;

	if (s->insn->id == X86_INS_JMP)
		return;
	step->test = (struct jump_test){ .kind = JUMP_ON_X86_FLAGS,
					 .condition = opcode[opcode[0] == 0x0f] & 0xf };
	strcpy(step->tested, "%flags");
	/* Such as loop and jrcxz, which do not go by the flags alone. */
	if (opcode[0] != 0x0f && (opcode[0] & 0xf0) != 0x70)
		step->probing = PROBING_UNSAFE;
}

static void describe_indirect(const struct stepper *s, struct step *step)
{
	const cs_x86_op *target = &s->insn->detail->x86.operands[0];
	bool is_register = target->type == X86_OP_REG;
	size_t number = register_number(is_register ? target->reg : target->mem.base);

	if (s->insn->bytes[0] == NO_TRACKING)
		step->flow = FLOW_SWITCH;
	if (is_register && s->sum_end == step->addr) {
		step->flow = FLOW_SWITCH;
		step->is_indexed = step->is_relative = true;
		step->reference = s->sum_base;
	} else if (is_register && number != NO_REGISTER) {
		step->test.kind = JUMP_OUTSIDE;
		snprintf(step->tested, sizeof(step->tested), "%s", registers[number].name);
	} else if (!is_register && target->mem.index != X86_REG_INVALID) {
		step->is_indexed = true;
		step->reference = s->addresses[number] + target->mem.disp;
	}
}

static void note_operands(struct stepper *s, struct step *step)
{
	const cs_x86 *x86 = &s->insn->detail->x86;
	const cs_x86_op *to = &x86->operands[0], *from = &x86->operands[1];
	bool sets_register = x86->op_count == 2 && to->type == X86_OP_REG;

	for (const cs_x86_op *op = to; op < to + x86->op_count; op++)
		if (op->type == X86_OP_MEM && op->mem.base == X86_REG_RIP)
			step->reference = step_end(step) + op->mem.disp;
	step->takes_address = s->insn->id == X86_INS_LEA && step->reference;
	if (step->takes_address && register_number(to->reg) != NO_REGISTER)
		s->addresses[register_number(to->reg)] = step->reference;
	if (s->insn->id == X86_INS_ADD && sets_register && from->type == X86_OP_REG) {
		s->sum_base = s->addresses[register_number(from->reg)];
		s->sum_end = step_end(step);
	}
}

struct step step_x86(struct stepper *s, struct bytes code, uint64_t addr)
{
	struct step step = { .addr = addr };
	struct vector_instruction vector;
	const uint8_t *bytes = code.data;

	if (vector_instruction_decode(code, &vector))
		return vector_step(&vector, addr);
	if (!s->insn && cs_open(CS_ARCH_X86, CS_MODE_64, &s->capstone) == CS_ERR_OK) {
		cs_option(s->capstone, CS_OPT_DETAIL, CS_OPT_ON);
		s->insn = cs_malloc(s->capstone);
	}
	if (!s->insn || !code.size ||
	    !cs_disasm_iter(s->capstone, &bytes, &code.size, &addr, s->insn))
		return step;

	const cs_x86_op *first = &s->insn->detail->x86.operands[0];

	step.size = s->insn->size;
	step.flow = flow_of(s);
	step.is_padding = s->insn->id == X86_INS_NOP || s->insn->id == X86_INS_ENDBR64 ||
			  s->insn->id == X86_INS_INT3;
	step.is_push = s->insn->id == X86_INS_PUSH && first->type == X86_OP_REG && step.size <= 2;
	if ((step.flow == FLOW_JUMP || step.flow == FLOW_CALL) && first->type == X86_OP_IMM)
		step.target = first->imm;
	step.probing = probing_of(s, &step);
	if (step.is_padding)
		return step;
	step.disturbs = disturbance_of(s);
	note_operands(s, &step);
	if (step.flow == FLOW_JUMP)
		describe_jump(s, &step);
	if (step.flow == FLOW_INDIRECT)
		describe_indirect(s, &step);
	return step;
}
