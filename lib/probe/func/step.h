/* One instruction: where control goes from it, and how the kernel would treat a probe on it. */
#pragma once

#include "lib/probe/site.h"

enum flow {
	FLOW_UNKNOWN, /* the bytes could not be decoded */
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP, /* a direct one, taken as its test says */
	FLOW_INDIRECT,
	FLOW_SWITCH, /* an indirect jump that is known to stay in its function */
	FLOW_RETURN,
	FLOW_TRAP,
};

enum probing {
	PROBING_UNSAFE, /* some kernels ignore such a probe, or run the instruction wrongly */
	PROBING_STEPPED,
	PROBING_EMULATED,
};

/* What it changes of all that a probe on a function's entry reads. */
enum disturbance {
	DISTURBS_NOTHING,
	DISTURBS_ARGUMENTS, /* of C's convention, or memory */
	DISTURBS_FRAME,
};

struct step {
	uint64_t addr;
	uint8_t size;
	enum flow flow;
	enum probing probing;
	enum disturbance disturbs;
	bool is_push, is_padding;
	bool takes_address; /* of `reference`, rather than reading it */
	bool is_indexed;    /* an indirect jump through a table, which is at `reference` if known */
	bool is_relative;   /* that table has 32-bit distances from itself, rather than pointers */
	uint64_t target;    /* of a direct jump or call */
	uint64_t reference; /* a fixed address that it names, or 0 */
	struct jump_test test;
	char tested[12]; /* what the kernel must fetch for that, or empty */
};

/* It remembers a little of the instructions before. */
struct stepper {
	size_t capstone;
	struct cs_insn *insn;
	uint64_t addresses[32]; /* by register: the last fixed one that was put there */
	uint64_t sum_base;	/* the fixed address among the terms of the next, or 0 */
	uint64_t sum_end;	/* the address after the last sum of two registers */
};

void stepper_release(struct stepper *stepper);

/* These decode the instruction that `code` starts with. A zeroed stepper is ready. */
struct step step_x86(struct stepper *stepper, struct bytes code, uint64_t addr);
struct step step_arm64(struct stepper *stepper, struct bytes code, uint64_t addr);

static inline uint64_t step_end(const struct step *step)
{
	return step->addr + step->size;
}

/* Whether control may go on to the next instruction. */
static inline bool step_continues(const struct step *step)
{
	return step->flow == FLOW_NEXT || step->flow == FLOW_CALL ||
	       (step->flow == FLOW_JUMP && step->test.kind != JUMP_ALWAYS);
}
