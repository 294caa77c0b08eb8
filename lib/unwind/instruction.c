#include "lib/unwind/instruction.h"

#include <capstone/capstone.h>

struct decoder {
	csh handle;
	cs_insn *insn; /* NULL if Capstone was built without x86 */
};

struct decoder *decoder_new(void)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) == CS_ERR_OK) {
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->insn = cs_malloc(decoder->handle);
	}
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (decoder && decoder->insn) {
		cs_free(decoder->insn, 1);
		cs_close(&decoder->handle);
	}
	free(decoder);
}

static enum control control_of(const struct decoder *d)
{
	switch (d->insn->id) {
	case X86_INS_JMP:
		return CONTROL_JUMP;
	case X86_INS_CALL:
		return CONTROL_CALL;
	case X86_INS_RET:
		return CONTROL_RETURN;
	case X86_INS_HLT:
	case X86_INS_UD2:
	case X86_INS_INT3:
		return CONTROL_TRAP;
	case X86_INS_LJMP:
	case X86_INS_LCALL:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
	case X86_INS_IRETQ:
	case X86_INS_ENTER:
		return CONTROL_UNKNOWN;
	default:
		return cs_insn_group(d->handle, d->insn, CS_GRP_BRANCH_RELATIVE) ? CONTROL_BRANCH
										 : CONTROL_NEXT;
	}
}

static bool is_register(const cs_x86_op *op, x86_reg reg)
{
	return op->type == X86_OP_REG && op->reg == reg;
}

static bool is_offset_from(const cs_x86_op *op, x86_reg base)
{
	return op->type == X86_OP_MEM && op->mem.base == base && op->mem.index == X86_REG_INVALID &&
	       op->mem.segment == X86_REG_INVALID;
}

static bool set_effect(union instruction *out, enum frame_effect effect, int64_t number)
{
	out->effect = effect;
	out->number = (int32_t)number;
	return true;
}

/* For `to = from + number`. */
static bool describe_copy(union instruction *out, const cs_x86_op *to, x86_reg from, int64_t number)
{
	if (is_register(to, X86_REG_RSP) && from == X86_REG_RSP)
		return set_effect(out, EFFECT_ADD_SP, number);
	if (is_register(to, X86_REG_RSP) && from == X86_REG_RBP)
		return set_effect(out, EFFECT_SP_FROM_FP, number);
	return is_register(to, X86_REG_RBP) && from == X86_REG_RSP &&
	       set_effect(out, EFFECT_FP_FROM_SP, number);
}

static bool describe_move(union instruction *out, const cs_x86_op *to, const cs_x86_op *from)
{
	if (is_offset_from(to, X86_REG_RSP) && is_register(from, X86_REG_RBP))
		return set_effect(out, EFFECT_STORE_FP, to->mem.disp);
	if (is_register(to, X86_REG_RBP) && is_offset_from(from, X86_REG_RSP))
		return set_effect(out, EFFECT_LOAD_FP, from->mem.disp);
	return from->type == X86_OP_REG && describe_copy(out, to, from->reg, 0);
}

/* The forms with which code builds and takes down frames. False for any other. */
static bool describe_exactly(union instruction *out, const cs_insn *insn)
{
	const cs_x86_op *to = &insn->detail->x86.operands[0], *from = to + 1;

	switch (insn->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		return set_effect(
			out, is_register(to, X86_REG_RBP) ? EFFECT_PUSH_FP : EFFECT_ADD_SP, -8);
	case X86_INS_POP:
	case X86_INS_POPFQ:
		return !is_register(to, X86_REG_RSP) &&
		       set_effect(out, is_register(to, X86_REG_RBP) ? EFFECT_POP_FP : EFFECT_ADD_SP,
				  8);
	case X86_INS_LEAVE:
		return set_effect(out, EFFECT_LEAVE, 0);
	case X86_INS_ADD:
	case X86_INS_SUB:
		return is_register(to, X86_REG_RSP) && from->type == X86_OP_IMM &&
		       set_effect(out, EFFECT_ADD_SP,
				  insn->id == X86_INS_ADD ? from->imm : -from->imm);
	case X86_INS_LEA:
		return from->mem.index == X86_REG_INVALID &&
		       describe_copy(out, to, from->mem.base, from->mem.disp);
	case X86_INS_MOV:
		return describe_move(out, to, from);
	case X86_INS_XOR:
		return (is_register(to, X86_REG_EBP) || is_register(to, X86_REG_RBP)) &&
		       is_register(from, to->reg) && set_effect(out, EFFECT_ZERO_FP, 0);
	default:
		return false;
	}
}

static enum frame_effect effect_of_writes(const struct decoder *d)
{
	enum frame_effect effect = EFFECT_NONE;
	uint8_t read_count, written_count;
	cs_regs read, written;

	if (cs_regs_access(d->handle, d->insn, read, &read_count, written, &written_count))
		return EFFECT_LOSE_SP;
	for (size_t i = 0; i < written_count; i++) {
		x86_reg reg = written[i];

		if (reg == X86_REG_RSP || reg == X86_REG_ESP || reg == X86_REG_SP ||
		    reg == X86_REG_SPL)
			return EFFECT_LOSE_SP;
		if (reg == X86_REG_RBP || reg == X86_REG_EBP || reg == X86_REG_BP ||
		    reg == X86_REG_BPL)
			effect = EFFECT_LOSE_FP;
	}
	return effect;
}

/*
 * Capstone 4 lacks much of AVX-512, which C libraries are full of. Those instructions all have one
 * layout, and leave the stack pointer alone.
 */
static union instruction decode_vector(struct bytes code)
{
	struct vector_instruction vector;

	if (!vector_instruction_decode(code, &vector))
		return (union instruction){ .size = 1, .control = CONTROL_UNKNOWN };

	bool moves_mask_to_fp = vector.table == 1 && vector.opcode == 0x93 &&
				vector.first_operand == 5 && vector.is_low_register;

	return (union instruction){ .size = vector.size,
				    .control = CONTROL_NEXT,
				    .effect = moves_mask_to_fp ? EFFECT_LOSE_FP : EFFECT_NONE };
}

union instruction decoder_decode(struct decoder *decoder, struct bytes code)
{
	const uint8_t *bytes = code.data;
	size_t left = code.size;
	uint64_t addr = 0;

	if (!decoder->insn || !code.size ||
	    !cs_disasm_iter(decoder->handle, &bytes, &left, &addr, decoder->insn))
		return decode_vector(code);

	union instruction out = { .size = decoder->insn->size, .control = control_of(decoder) };
	const cs_x86_op *target = &decoder->insn->detail->x86.operands[0];

	if (out.control != CONTROL_NEXT) {
		out.is_indirect = target->type != X86_OP_IMM;
		out.number = out.is_indirect ? 0 : (int32_t)(target->imm - out.size);
	} else if (!describe_exactly(&out, decoder->insn)) {
		out.effect = effect_of_writes(decoder);
	}
	return out;
}
