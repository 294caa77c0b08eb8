/*
 * Fills in a struct insn from what Capstone decodes. Bit patterns are tested here only where
 * Capstone cannot serve:
 *
 * - Capstone 4 knows nothing after ARMv8.0. It rejects retaa and the other authenticating branches,
 *   bc.cond and udf, and shows bti and paciasp as numbered hints. Whatever else it rejects, such as
 *   the LSE atomics and SVE, is taken for an ordinary instruction: all have four bytes.
 * - The kernel's arch/arm64/kernel/probes/decode-insn.c rejects uprobes by encoding class.
 * - arm64_is_call() and arm64_signs_return_address() run for each frame of a sample, where
 *   Capstone, which formats every instruction as text, would be too slow.
 */
#include "lib/arch/arm64/decode.h"

#include "lib/arch/arm64/registers.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define QUOTE(text) #text
#define CAPSTONE_SONAME(major) "libcapstone.so." QUOTE(major)

/*
 * Capstone is loaded on first use. Its 77,000 relocations would otherwise add milliseconds to each
 * start of prof, also on x86-64. A handle is not thread-safe, hence the lock.
 */
static struct {
	pthread_mutex_t lock;
	bool has_tried;
	typeof(cs_disasm_iter) *disasm_iter;
	csh handle;
	cs_insn *insn; /* NULL if Capstone is not available */
} capstone = { .lock = PTHREAD_MUTEX_INITIALIZER };

#define FIND(library, function) ((typeof(function) *)dlsym(library, #function))

static void load_capstone(void)
{
	void *library = dlopen(CAPSTONE_SONAME(CS_API_MAJOR), RTLD_LAZY);

	capstone.has_tried = true;
	if (!library ||
	    FIND(library, cs_open)(CS_ARCH_ARM64, CS_MODE_ARM, &capstone.handle) != CS_ERR_OK)
		return;
	FIND(library, cs_option)(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
	capstone.disasm_iter = FIND(library, cs_disasm_iter);
	capstone.insn = FIND(library, cs_malloc)(capstone.handle);
}

struct decoded {
	arm64_insn id; /* ARM64_INS_INVALID if Capstone does not know the instruction */
	cs_arm64 detail;
};

/* False if Capstone is not available. */
static bool run_capstone(uint32_t word, uint64_t addr, struct decoded *out)
{
	const uint8_t *bytes = (const uint8_t *)&word;
	size_t size = sizeof(word);

	pthread_mutex_lock(&capstone.lock);
	if (!capstone.has_tried)
		load_capstone();

	cs_insn *insn = capstone.insn;

	if (insn && capstone.disasm_iter(capstone.handle, &bytes, &size, &addr, insn))
		*out = (struct decoded){ insn->id, insn->detail->arm64 };
	else
		*out = (struct decoded){ .id = ARM64_INS_INVALID };
	pthread_mutex_unlock(&capstone.lock);
	return insn;
}

void arm64_spell(uint32_t word, uint64_t addr, char *out, size_t size)
{
	const uint8_t *bytes = (const uint8_t *)&word;
	size_t length = sizeof(word);

	pthread_mutex_lock(&capstone.lock);
	if (!capstone.has_tried)
		load_capstone();

	cs_insn *insn = capstone.insn;

	if (insn && capstone.disasm_iter(capstone.handle, &bytes, &length, &addr, insn))
		snprintf(out, size, "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "",
			 insn->op_str);
	else
		snprintf(out, size, ".inst 0x%08x", word);
	pthread_mutex_unlock(&capstone.lock);
}

/* The DWARF number of a 64-bit general register or sp; else NO_REGISTER. */
static uint8_t x_number(arm64_reg reg)
{
	if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
		return reg - ARM64_REG_X0;
	return reg == ARM64_REG_X29   ? ARM64_FP
	       : reg == ARM64_REG_X30 ? ARM64_LR
	       : reg == ARM64_REG_SP  ? ARM64_SP
				      : NO_REGISTER;
}

static uint8_t x_operand(const cs_arm64_op *op)
{
	return op->type == ARM64_OP_REG ? x_number(op->reg) : NO_REGISTER;
}

static bool is_w_operand(const cs_arm64_op *op)
{
	return op->type == ARM64_OP_REG && op->reg >= ARM64_REG_W0 && op->reg <= ARM64_REG_W30;
}

static bool is_zero_operand(const cs_arm64_op *op)
{
	return op->type == ARM64_OP_REG && (op->reg == ARM64_REG_XZR || op->reg == ARM64_REG_WZR);
}

/* The same as x_operand(), but it accepts a register's 32-bit half too. */
static uint8_t general_operand(const cs_arm64_op *op)
{
	if (op->type == ARM64_OP_REG && op->reg == ARM64_REG_WSP)
		return ARM64_SP;
	return is_w_operand(op) ? op->reg - ARM64_REG_W0 : x_operand(op);
}

static void test_register(struct insn *out, enum jump_test_kind kind, uint8_t number, uint64_t mask)
{
	out->test = (struct jump_test){ .kind = kind, .mask = mask };
	snprintf(out->tested, sizeof(out->tested), number >= ARM64_SP ? "\\0" : "%%x%u", number);
}

static void test_flags(struct insn *out, uint8_t condition)
{
	out->test = (struct jump_test){ .kind = JUMP_ON_ARM64_FLAGS, .condition = condition };
	strcpy(out->tested, "%pstate");
}

static void describe_direct_branch(struct insn *out, enum flow flow, uint64_t target)
{
	out->flow = flow;
	out->is_direct = true;
	out->target = target;
	out->probing = PROBING_EMULATED;
}

static void describe_indirect_jump(struct insn *out, uint8_t number,
				   const struct insn_history *history)
{
	out->flow = history && history->sum_end == out->addr ? FLOW_SWITCH : FLOW_INDIRECT;
	if (out->flow == FLOW_INDIRECT)
		test_register(out, JUMP_OUTSIDE, number, 0);
}

/* The kernel emulates every branch of ARMv8.0. False if this is not one. */
static bool describe_branch(const struct decoded *d, struct insn *out,
			    const struct insn_history *history)
{
	const cs_arm64_op *op = d->detail.operands;

	switch (d->id) {
	case ARM64_INS_B:
	case ARM64_INS_BL:
		if (d->detail.cc != ARM64_CC_INVALID)
			test_flags(out, d->detail.cc - ARM64_CC_EQ);
		describe_direct_branch(out, d->id == ARM64_INS_B ? FLOW_JUMP : FLOW_CALL,
				       op[0].imm);
		return true;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
		test_register(out, d->id == ARM64_INS_CBZ ? JUMP_ON_ZERO : JUMP_ON_NONZERO,
			      general_operand(op), is_w_operand(op) ? UINT32_MAX : UINT64_MAX);
		describe_direct_branch(out, FLOW_JUMP, op[1].imm);
		out->op.kind = OP_COMPARE_AND_BRANCH;
		return true;
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		test_register(out, d->id == ARM64_INS_TBZ ? JUMP_ON_ZERO : JUMP_ON_NONZERO,
			      general_operand(op), UINT64_C(1) << (op[1].imm & 63));
		describe_direct_branch(out, FLOW_JUMP, op[2].imm);
		return true;
	case ARM64_INS_BR:
	case ARM64_INS_BLR:
		out->flow = FLOW_CALL;
		if (d->id == ARM64_INS_BR)
			describe_indirect_jump(out, x_operand(op), history);
		out->op = (struct operation){ .kind = OP_BRANCH_TO_REGISTER, .reg = x_operand(op) };
		out->probing = PROBING_EMULATED;
		return true;
	case ARM64_INS_RET:
		out->flow = FLOW_RETURN;
		out->probing = PROBING_EMULATED;
		return true;
	default:
		return false;
	}
}

/* Describes the encoding classes of which the kernel can single-step nothing. False for others. */
static bool describe_by_class(uint32_t word, struct insn *out, const struct insn_history *history)
{
	static const enum flow register_branches[] = { FLOW_INDIRECT, FLOW_CALL, FLOW_RETURN,
						       FLOW_UNKNOWN };

	if ((word & 0xff000000) == 0x54000000) { /* bc.cond */
		test_flags(out, word & 0xf);
		describe_direct_branch(out, FLOW_JUMP,
				       out->addr + (int64_t)((int32_t)(word << 8) >> 13) * 4);
	} else if ((word & 0xfe000000) == 0xd6000000) { /* braa, blraa, retaa, eret and the like */
		out->flow = register_branches[word >> 21 & 3];
		if (out->flow == FLOW_INDIRECT)
			describe_indirect_jump(out, word >> 5 & 31, history);
	} else if (word >> 16 == 0 || (word & 0xff800000) == 0xd4000000) { /* udf, brk, hlt, svc */
		out->flow = (word & 0xffe0001f) == 0xd4000001 ? FLOW_NEXT : FLOW_TRAP;
		out->is_padding = !word;
	} else if ((word & 0xfffff01f) == 0xd503201f) { /* nop, bti, paciasp and other hints */
		out->is_padding = true;
		out->clobbers = CLOBBERS_NOTHING;
		out->op.kind = word == 0xd503201f		   ? OP_NOP
			       : (word & 0xffffff3f) == 0xd503241f ? OP_LANDING_PAD
								   : OP_OTHER;
	} else {
		/* Barriers and writes of system state; exclusive and ordered accesses. */
		return (word & 0xffe00000) == 0xd5000000 || (word & 0x3f000000) == 0x08000000;
	}
	return true;
}

static void set_effect(struct insn *out, enum frame_effect effect, int64_t amount)
{
	out->effect = effect;
	out->amount = (int32_t)amount;
}

/* `memory` is the operand in brackets. A post-index offset follows it as an operand of its own. */
static void describe_access(const struct decoded *d, const cs_arm64_op *memory, struct insn *out)
{
	const cs_arm64_op *op = d->detail.operands, *post_index = memory + 1;
	bool has_post_index = post_index < op + d->detail.op_count;
	bool is_load = d->id == ARM64_INS_LDR || d->id == ARM64_INS_LDUR ||
		       d->id == ARM64_INS_LDP || d->id == ARM64_INS_LDNP;
	bool is_store = d->id == ARM64_INS_STR || d->id == ARM64_INS_STUR ||
			d->id == ARM64_INS_STP || d->id == ARM64_INS_STNP;
	uint8_t base = x_number(memory->mem.base);

	if ((is_load || is_store) && memory->mem.index == ARM64_REG_INVALID)
		out->op = (struct operation){ .kind = is_load ? OP_LOAD : OP_STORE,
					      .reg = x_operand(&op[0]),
					      .second_reg = x_operand(&op[1]),
					      .base = base,
					      .offset = memory->mem.disp };
	if (base == ARM64_SP && has_post_index && post_index->type != ARM64_OP_IMM)
		set_effect(out, EFFECT_LOSE_SP, 0);
	else if (base == ARM64_SP && (has_post_index || d->detail.writeback))
		set_effect(out, EFFECT_ADD_SP, has_post_index ? post_index->imm : memory->mem.disp);
}

/* For `to = from + amount`. */
static void describe_copy(struct insn *out, uint8_t to, uint8_t from, int64_t amount)
{
	if (to == ARM64_SP && (from == ARM64_SP || from == ARM64_FP))
		set_effect(out, from == ARM64_SP ? EFFECT_ADD_SP : EFFECT_SP_FROM_FP, amount);
	else if (to == ARM64_FP && from == ARM64_SP)
		set_effect(out, EFFECT_FP_FROM_SP, amount);
}

static void describe_data(const struct decoded *d, struct insn *out)
{
	const cs_arm64_op *op = d->detail.operands;
	uint8_t to = general_operand(&op[0]), from = general_operand(&op[1]);

	for (size_t i = 0; i < d->detail.op_count; i++) {
		if (op[i].type == ARM64_OP_MEM) {
			describe_access(d, &op[i], out);
			return;
		}
	}
	if (to == ARM64_SP && !d->detail.update_flags)
		set_effect(out, EFFECT_LOSE_SP, 0); /* unless a case below knows better */
	switch (d->id) {
	case ARM64_INS_ADD:
	case ARM64_INS_SUB:
		if (op[2].type == ARM64_OP_IMM && !d->detail.update_flags) {
			int64_t amount = op[2].imm << op[2].shift.value;

			describe_copy(out, x_operand(&op[0]), from,
				      d->id == ARM64_INS_ADD ? amount : -amount);
		}
		break;
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
		describe_copy(out, x_operand(&op[0]), from, 0);
		if (to != NO_REGISTER && from != NO_REGISTER)
			out->op = (struct operation){ .kind = OP_MOVE,
						      .reg = to,
						      .base = from,
						      .is_64_bit = !is_w_operand(op) };
		else if (to != NO_REGISTER &&
			 (op[1].type == ARM64_OP_IMM || is_zero_operand(&op[1])))
			out->op = (struct operation){ .kind = OP_CONSTANT, .reg = to };
		break;
	case ARM64_INS_ADRP:
		out->op = (struct operation){ .kind = OP_PAGE_ADDRESS,
					      .reg = to,
					      .offset = op[1].imm };
		break;
	case ARM64_INS_ADR:
	case ARM64_INS_LDR: /* without a memory operand, these load a literal */
	case ARM64_INS_LDRSW:
	case ARM64_INS_PRFM:
		out->reference = op[1].imm;
		out->takes_address = d->id == ARM64_INS_ADR;
		break;
	default:
		break;
	}
}

/* Joins adrp with the add of a page offset, and notes the add that comes before a switch's br. */
static void apply_history(const struct decoded *d, uint32_t word, struct insn *out,
			  struct insn_history *history)
{
	const cs_arm64_op *op = d->detail.operands;

	if (d->id == ARM64_INS_ADD && !d->detail.update_flags && x_operand(op) != NO_REGISTER) {
		uint8_t from = x_operand(&op[1]);

		if (op[2].type == ARM64_OP_REG) {
			history->sum_end = insn_end(out);
		} else if (from < ARM64_SP && history->addresses[from] && !op[2].shift.value) {
			out->reference = history->addresses[from] + op[2].imm;
			out->takes_address = true;
		}
	}
	/* Known to Capstone or not, an instruction names its destination in its low five bits. */
	history->addresses[word & 31] = out->op.kind == OP_PAGE_ADDRESS ? out->op.offset : 0;
}

struct insn arm64_decode(struct bytes code, uint64_t addr, struct insn_history *history)
{
	struct insn out = {
		.addr = addr, .size = ARM64_INSN_SIZE, .flow = FLOW_NEXT, .clobbers = CLOBBERS_FRAME
	};
	struct cursor c = cursor_of(code);
	uint32_t word = cursor_u32(&c);
	struct decoded d;

	if (c.overrun || addr % ARM64_INSN_SIZE || !run_capstone(word, addr, &d))
		return (struct insn){ .addr = addr };
	if (describe_branch(&d, &out, history) || describe_by_class(word, &out, history))
		return out;
	out.probing = PROBING_STEPPED;
	describe_data(&d, &out);
	if (history)
		apply_history(&d, word, &out, history);
	return out;
}

bool arm64_is_call(struct bytes code, uint64_t addr, uint64_t *callee)
{
	struct cursor c = cursor_of(code);
	uint32_t word = cursor_u32(&c);

	if (word >> 26 == 0x25) { /* bl, with a signed count of words */
		*callee = addr + ((int32_t)(word << 6) >> 4);
		return true;
	}
	return (word & 0xfefff000) == 0xd63f0000; /* blr, and its authenticating forms */
}

bool arm64_signs_return_address(struct bytes code)
{
	for (struct cursor c = cursor_of(code); cursor_more(&c);)
		if ((cursor_u32(&c) & ~0x40U) == 0xd503233f)
			return true;
	return false;
}

/* The low bit of a condition code negates it, except in 0b1111, which also means always. */
bool arm64_condition_holds(uint8_t condition, uint64_t flags)
{
	bool sign = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
	bool overflow = flags >> 28 & 1, at_least = sign == overflow;
	const bool holds[] = { zero,
			       carry,
			       sign,
			       overflow,
			       carry && !zero,
			       at_least,
			       at_least && !zero,
			       !(condition & 1) };

	return holds[condition >> 1 & 7] != (condition & 1);
}
