/*
 * One decoded instruction, described in the same terms for every CPU. Function probes use it to
 * find a function's exits and the instructions that are safe to probe. The unwinder uses it to
 * derive rules for code without CFI. Each CPU has one decoder, in its folder's decode.c, and any
 * build of prof can decode the code of any supported CPU.
 */
#pragma once

#include "lib/base/cursor.h"

/* Where control goes after the instruction. */
enum flow {
	FLOW_UNKNOWN, /* the bytes could not be decoded, or are a far transfer */
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,     /* a direct jump, conditional or not */
	FLOW_INDIRECT, /* a jump through a register or memory */
	FLOW_SWITCH,   /* an indirect jump that is known to stay in its function */
	FLOW_RETURN,
	FLOW_TRAP,
};

/* When a jump is taken. jump_is_taken() evaluates it on one value that a uprobe has fetched. */
struct jump_test {
	enum jump_test_kind {
		JUMP_ALWAYS,
		JUMP_ON_X86_FLAGS,
		JUMP_ON_ARM64_FLAGS,
		JUMP_ON_ZERO, /* of the bits in `mask` */
		JUMP_ON_NONZERO,
		JUMP_OUTSIDE, /* an indirect jump; counts as taken if it leaves its function */
	} kind;
	uint8_t condition; /* the condition code, as the instruction encodes it */
	uint64_t mask;
	uint64_t before,
		after; /* for JUMP_OUTSIDE: the function's bytes on each side of the jump */
};

/* How the kernel executes the instruction when a uprobe has replaced it with a breakpoint. */
enum probing {
	PROBING_UNSAFE,	 /* some kernels ignore such a uprobe, or run the instruction wrongly */
	PROBING_STEPPED, /* it single-steps a copy in the XOL area, which is slow */
	PROBING_EMULATED,
};

/* What the instruction may change, of the state that a probe on a function's entry fetches. */
enum clobber {
	CLOBBERS_NOTHING,
	CLOBBERS_ARGUMENTS, /* an argument register of the C ABI, or memory */
	CLOBBERS_FRAME,	    /* the stack pointer or the return address */
};

/* What the instruction does to the stack and frame pointers. Those with an offset use `amount`. */
enum frame_effect {
	EFFECT_NONE,
	EFFECT_ADD_SP,	   /* sp += amount */
	EFFECT_SP_FROM_FP, /* sp = fp + amount */
	EFFECT_FP_FROM_SP, /* fp = sp + amount */
	EFFECT_LOSE_SP,	   /* any other change to sp */

	/* These are reported for x86-64 only. */
	EFFECT_STORE_FP, /* [sp + amount] = fp */
	EFFECT_LOAD_FP,	 /* fp = [sp + amount] */
	EFFECT_PUSH_FP,
	EFFECT_POP_FP,
	EFFECT_LEAVE, /* sp = fp, then pop fp */
	EFFECT_ZERO_FP,
	EFFECT_LOSE_FP, /* any other change to fp */
	EFFECT_LOSE_BOTH,
};

/* A few simple operations, reported for arm64 only. Registers have their DWARF numbers. */
struct operation {
	enum operation_kind {
		OP_OTHER,
		OP_NOP,
		OP_LANDING_PAD,	 /* bti */
		OP_MOVE,	 /* reg = base */
		OP_CONSTANT,	 /* reg = an immediate */
		OP_PAGE_ADDRESS, /* reg = offset, as by adrp */
		OP_LOAD,	 /* reg = [base + offset], and second_reg = the next word */
		OP_STORE, /* the reverse. Both are of 64 bits, before any writeback to base */
		OP_BRANCH_TO_REGISTER, /* br or blr of reg, without pointer authentication */
		OP_COMPARE_AND_BRANCH, /* cbz or cbnz */
	} kind;
	uint8_t reg, second_reg, base; /* or NO_REGISTER */
	bool is_64_bit;		       /* of OP_MOVE */
	int64_t offset;
};

enum {
	NO_REGISTER = 0xff
};

struct insn {
	uint64_t addr;
	uint8_t size; /* 0 if the bytes could not be decoded */

	enum flow flow;
	bool is_direct; /* a jump or call to `target` */
	uint64_t target;
	struct jump_test test;
	char tested[12]; /* the value for `test`, as a fetch argument of uprobe_events; or empty */

	uint64_t reference; /* a fixed address among its operands, or 0 */
	bool takes_address; /* it computes `reference`, as lea does, rather than accessing it */
	bool is_indexed;    /* an indirect jump through a table, which is at `reference` if known */
	bool is_relative; /* that table holds 32-bit offsets from its start, rather than pointers */

	enum probing probing;
	enum clobber clobbers;
	bool is_push;	 /* of a register */
	bool is_padding; /* a nop, a landing pad, or filler between functions */

	enum frame_effect effect;
	int32_t amount;
	struct operation op;
};

/*
 * What earlier instructions have put in registers. Compilers spread the address of a variable or a
 * jump table over several instructions, so `reference` and FLOW_SWITCH need this. Zeroed is empty.
 */
struct insn_history {
	uint64_t addresses[32]; /* by register: the last fixed address that was put there */
	uint64_t sum_end;	/* the address after the last add of two registers */
	uint64_t sum_base;	/* the fixed address that this add had as a term, or 0 */
};

static inline uint64_t insn_end(const struct insn *insn)
{
	return insn->addr + insn->size;
}

/* Whether control may go on to the next instruction. */
static inline bool insn_continues(const struct insn *insn)
{
	return insn->flow == FLOW_NEXT || insn->flow == FLOW_CALL ||
	       (insn->flow == FLOW_JUMP && insn->test.kind != JUMP_ALWAYS);
}
