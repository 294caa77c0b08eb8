/*
 * Fills in a struct insn from what Zydis decodes. The rules for uprobes follow the kernel's
 * arch/x86/kernel/uprobes.c, which emulates relative branches and pushes of a register, rejects
 * some prefixes and opcodes, and single-steps a copy of everything else.
 */
#include "lib/arch/x86/decode.h"

#include <Zydis/Zydis.h>

/* In the order of their numbers in instructions, with their names in uprobe_events. */
static const struct {
	char name[5];
	bool holds_argument;
} registers[] = {
	{ "%ax", false },  { "%cx", true },   { "%dx", true },	 { "%bx", false },
	{ "%sp", false },  { "%bp", false },  { "%si", true },	 { "%di", true },
	{ "%r8", true },   { "%r9", true },   { "%r10", false }, { "%r11", false },
	{ "%r12", false }, { "%r13", false }, { "%r14", false }, { "%r15", false },
};

enum {
	NUMBER_OF_RSP = 4,
	NUMBER_OF_RBP = 5,
	NOT_GENERAL = ARRAY_SIZE(registers),
	PREFIX_NOTRACK = 0x3e, /* compilers put it on the jump of a switch */
};

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* the implicit ones come last */
};

static void decoder_init(ZydisDecoder *decoder)
{
	ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

/* The number of the general register that `reg` is, or is part of; else NOT_GENERAL. */
static size_t register_number(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? (size_t)(whole - ZYDIS_REGISTER_RAX)
		       : NOT_GENERAL;
}

static ZydisRegister register_of(const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_REGISTER ? op->reg.value : ZYDIS_REGISTER_NONE;
}

/* A bit for each general register that the instruction may write, explicitly or not. */
static uint32_t written_registers(const struct decoded *d)
{
	uint32_t written = 0;

	for (size_t i = 0; i < d->insn.operand_count; i++)
		if (d->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written |= 1U << register_number(register_of(&d->operands[i]));
	return written;
}

static enum flow flow_of(const struct decoded *d)
{
	bool is_direct = d->insn.raw.imm[0].is_relative;

	if (d->insn.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return FLOW_UNKNOWN;
	switch (d->insn.mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_TRAP;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return FLOW_UNKNOWN;
	default:
		return is_direct ? FLOW_JUMP : FLOW_NEXT;
	}
}

/* Whether it has a VEX, EVEX or XOP prefix, as all of AVX does. */
static bool has_vector_prefix(const struct decoded *d)
{
	return d->insn.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       d->insn.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW;
}

static bool has_unsafe_prefix(const struct decoded *d, enum flow flow)
{
	for (size_t i = 0; i < d->insn.raw.prefix_count; i++) {
		switch (d->insn.raw.prefixes[i].value) {
		case 0x26: /* the kernel's is_prefix_bad() rejects es, cs, ss, ds and lock */
		case 0x2e:
		case 0x36:
		case 0x3e:
		case 0xf0:
			return true;
		case 0x66: /* Intel and AMD disagree on what operand size does to a branch */
			if (flow != FLOW_NEXT)
				return true;
			break;
		case 0xf2: /* rep, where it is not part of the opcode */
		case 0xf3:
			if (flow == FLOW_NEXT &&
			    d->insn.raw.prefixes[i].type != ZYDIS_PREFIX_TYPE_MANDATORY)
				return true;
		}
	}
	/* Single-stepping a repeated string instruction traps after each iteration. */
	return d->insn.attributes &
	       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

/* Whether it enters the kernel, needs privilege, or would see or change the trap flag. */
static bool is_system_instruction(const struct decoded *d)
{
	switch (d->insn.meta.category) {
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_SEGOP:
	case ZYDIS_CATEGORY_VTX:
	case ZYDIS_CATEGORY_CET:
	case ZYDIS_CATEGORY_PKU:
	case ZYDIS_CATEGORY_MPX:
	case ZYDIS_CATEGORY_UINTR:
		return true;
	case ZYDIS_CATEGORY_SYSTEM:
		return d->insn.mnemonic != ZYDIS_MNEMONIC_RDTSC;
	default:
		break;
	}
	switch (d->insn.mnemonic) {
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POPF:
	case ZYDIS_MNEMONIC_POPFQ:
	case ZYDIS_MNEMONIC_CLI:
	case ZYDIS_MNEMONIC_STI:
		return true;
	default:
		return (d->insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
		       ZydisRegisterGetClass(register_of(&d->operands[0])) ==
			       ZYDIS_REGCLASS_SEGMENT;
	}
}

static bool has_condition_code(const struct decoded *d)
{
	return (d->insn.opcode & 0xf0) ==
	       (d->insn.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80);
}

static enum probing probing_of(const struct decoded *d, const struct insn *out)
{
	/*
	 * The kernel looks at the opcode of an AVX instruction as if it had no prefix, and so takes
	 * some for jumps. It also takes opcode 0x90 for a nop, even where that is `xchg %rax,%r8`.
	 */
	if (has_vector_prefix(d) ||
	    (d->insn.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && d->insn.opcode == 0x90))
		return PROBING_UNSAFE;
	if (out->is_padding || out->flow == FLOW_TRAP || out->flow == FLOW_UNKNOWN ||
	    has_unsafe_prefix(d, out->flow) || is_system_instruction(d))
		return PROBING_UNSAFE;
	/* Whether loop, jrcxz or xbegin jumps does not depend on the flags alone. */
	if (out->test.kind == JUMP_ON_X86_FLAGS && !has_condition_code(d))
		return PROBING_UNSAFE;
	return out->is_direct || out->is_push ? PROBING_EMULATED : PROBING_STEPPED;
}

/* Whether it is one of the AVX moves, xors and broadcasts that write only a vector register. */
static bool only_fills_vector(const struct decoded *d)
{
	const char *opcodes = d->insn.opcode_map == ZYDIS_OPCODE_MAP_0F
				      ? "\x10\x28\x57\x6e\x6f\x77\xef"
			      : d->insn.opcode_map == ZYDIS_OPCODE_MAP_0F38
				      ? "\x18\x19\x58\x59\x78\x79\x7a\x7b\x7c"
				      : "";

	return d->insn.opcode && strchr(opcodes, d->insn.opcode);
}

static enum clobber clobber_of(const struct decoded *d, uint32_t written)
{
	size_t to = register_number(register_of(&d->operands[0]));

	if (written >> NUMBER_OF_RSP & 1)
		return CLOBBERS_FRAME;
	switch (d->insn.mnemonic) {
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		return CLOBBERS_NOTHING;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_XOR:
		return to == NOT_GENERAL || registers[to].holds_argument ? CLOBBERS_ARGUMENTS
									 : CLOBBERS_NOTHING;
	default:
		return has_vector_prefix(d) && only_fills_vector(d) ? CLOBBERS_NOTHING
								    : CLOBBERS_ARGUMENTS;
	}
}

static bool is_stack_slot(const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.base == ZYDIS_REGISTER_RSP &&
	       op->mem.index == ZYDIS_REGISTER_NONE && op->mem.segment == ZYDIS_REGISTER_SS;
}

static bool set_effect(struct insn *out, enum frame_effect effect, int64_t amount)
{
	out->effect = effect;
	out->amount = (int32_t)amount;
	return true;
}

/* For `to = from + amount`. */
static bool describe_copy(struct insn *out, ZydisRegister to, ZydisRegister from, int64_t amount)
{
	if (to == ZYDIS_REGISTER_RSP && from == ZYDIS_REGISTER_RSP)
		return set_effect(out, EFFECT_ADD_SP, amount);
	if (to == ZYDIS_REGISTER_RSP && from == ZYDIS_REGISTER_RBP)
		return set_effect(out, EFFECT_SP_FROM_FP, amount);
	return to == ZYDIS_REGISTER_RBP && from == ZYDIS_REGISTER_RSP &&
	       set_effect(out, EFFECT_FP_FROM_SP, amount);
}

/* Describes the instructions that prologues and epilogues are made of. False for any other. */
static bool describe_frame_effect(const struct decoded *d, struct insn *out)
{
	const ZydisDecodedOperand *first = &d->operands[0], *second = &d->operands[1];
	ZydisRegister to = register_of(first), from = register_of(second);

	switch (d->insn.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return set_effect(out, to == ZYDIS_REGISTER_RBP ? EFFECT_PUSH_FP : EFFECT_ADD_SP,
				  -8);
	case ZYDIS_MNEMONIC_POP:
		return to != ZYDIS_REGISTER_RSP &&
		       set_effect(out, to == ZYDIS_REGISTER_RBP ? EFFECT_POP_FP : EFFECT_ADD_SP, 8);
	case ZYDIS_MNEMONIC_POPFQ:
		return set_effect(out, EFFECT_ADD_SP, 8);
	case ZYDIS_MNEMONIC_ENTER:
		return set_effect(out, EFFECT_LOSE_BOTH, 0);
	case ZYDIS_MNEMONIC_LEAVE:
		return set_effect(out, EFFECT_LEAVE, 0);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		return to == ZYDIS_REGISTER_RSP && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		       set_effect(out, EFFECT_ADD_SP,
				  d->insn.mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s
									 : -second->imm.value.s);
	case ZYDIS_MNEMONIC_LEA:
		return second->mem.index == ZYDIS_REGISTER_NONE &&
		       describe_copy(out, to, second->mem.base, second->mem.disp.value);
	case ZYDIS_MNEMONIC_MOV:
		if (is_stack_slot(first) && from == ZYDIS_REGISTER_RBP)
			return set_effect(out, EFFECT_STORE_FP, first->mem.disp.value);
		if (to == ZYDIS_REGISTER_RBP && is_stack_slot(second))
			return set_effect(out, EFFECT_LOAD_FP, second->mem.disp.value);
		return describe_copy(out, to, from, 0);
	case ZYDIS_MNEMONIC_XOR:
		return (to == ZYDIS_REGISTER_EBP || to == ZYDIS_REGISTER_RBP) && from == to &&
		       set_effect(out, EFFECT_ZERO_FP, 0);
	default:
		return false;
	}
}

/* Finds a rip-relative operand, and remembers the parts from which a switch builds its target. */
static void note_addresses(const struct decoded *d, struct insn *out, struct insn_history *history)
{
	const ZydisDecodedOperand *to = &d->operands[0], *from = &d->operands[1];

	for (const ZydisDecodedOperand *op = to; op < to + d->insn.operand_count_visible; op++)
		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.base == ZYDIS_REGISTER_RIP)
			out->reference = insn_end(out) + op->mem.disp.value;
	out->takes_address = d->insn.mnemonic == ZYDIS_MNEMONIC_LEA && out->reference;
	if (history && out->takes_address)
		history->addresses[register_number(to->reg.value)] = out->reference;
	if (history && d->insn.mnemonic == ZYDIS_MNEMONIC_ADD && register_of(to) &&
	    register_of(from)) {
		history->sum_base = history->addresses[register_number(from->reg.value)];
		history->sum_end = insn_end(out);
	}
}

static void describe_indirect_jump(const struct decoded *d, struct insn *out,
				   const struct insn_history *history)
{
	const ZydisDecodedOperand *target = &d->operands[0];
	ZydisRegister reg = register_of(target);

	if (d->insn.raw.prefix_count && d->insn.raw.prefixes[0].value == PREFIX_NOTRACK)
		out->flow = FLOW_SWITCH;
	if (reg && history && history->sum_end == out->addr) {
		out->flow = FLOW_SWITCH;
		out->is_indexed = out->is_relative = true;
		out->reference = history->sum_base;
	} else if (reg) {
		out->test.kind = JUMP_OUTSIDE;
		strcpy(out->tested, registers[register_number(reg)].name);
	} else if (target->mem.index != ZYDIS_REGISTER_NONE) {
		out->is_indexed = true;
		if (history)
			out->reference = history->addresses[register_number(target->mem.base)] +
					 target->mem.disp.value;
	}
}

struct insn x86_decode(struct bytes code, uint64_t addr, struct insn_history *history)
{
	struct insn out = { .addr = addr };
	ZydisDecoder decoder;
	struct decoded d;

	decoder_init(&decoder);
	if (!code.size || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size,
							     &d.insn, d.operands)))
		return out;

	ZydisMnemonic mnemonic = d.insn.mnemonic;

	out.size = d.insn.length;
	out.flow = flow_of(&d);
	out.is_direct = d.insn.raw.imm[0].is_relative;
	out.target = out.is_direct ? insn_end(&out) + d.insn.raw.imm[0].value.s : 0;
	out.is_padding = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
			 mnemonic == ZYDIS_MNEMONIC_INT3;
	out.is_push =
		mnemonic == ZYDIS_MNEMONIC_PUSH && register_of(&d.operands[0]) && out.size <= 2;
	if (out.flow == FLOW_JUMP && mnemonic != ZYDIS_MNEMONIC_JMP) {
		out.test = (struct jump_test){ .kind = JUMP_ON_X86_FLAGS,
					       .condition = d.insn.opcode & 0xf };
		strcpy(out.tested, "%flags");
	}
	out.probing = probing_of(&d, &out);
	if (out.is_padding)
		return out;

	uint32_t written = written_registers(&d);

	out.clobbers = clobber_of(&d, written);
	if (out.flow == FLOW_NEXT && !describe_frame_effect(&d, &out))
		out.effect = written >> NUMBER_OF_RSP & 1   ? EFFECT_LOSE_SP
			     : written >> NUMBER_OF_RBP & 1 ? EFFECT_LOSE_FP
							    : EFFECT_NONE;
	if (!has_vector_prefix(&d))
		note_addresses(&d, &out, history);
	if (out.flow == FLOW_INDIRECT)
		describe_indirect_jump(&d, &out, history);
	return out;
}

bool x86_is_indirect_call(struct bytes code)
{
	const uint8_t *bytes = code.data;
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	/* The unwinder asks this about many words of a stack, so test for opcode FF /2 first. */
	if (code.size < 2 || bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2)
		return false;
	decoder_init(&decoder);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	return ZYAN_SUCCESS(
		       ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, code.size, &insn)) &&
	       insn.length == code.size;
}

/* The low bit of a condition code negates it. */
bool x86_condition_holds(uint8_t condition, uint64_t flags)
{
	bool carry = flags & 1, parity = flags & 4, zero = flags & 0x40, sign = flags & 0x80;
	bool overflow = flags & 0x800, less = sign != overflow;
	const bool holds[] = { overflow, carry,	 zero, carry || zero,
			       sign,	 parity, less, less || zero };

	return holds[condition >> 1 & 7] != (condition & 1);
}
