/* Private to lib/unwind: what an instruction does to control flow and to the frame. */
#pragma once

#include "lib/object/x86.h"

enum control {
	CONTROL_UNKNOWN, /* the bytes could not be decoded */
	CONTROL_NEXT,
	CONTROL_JUMP,
	CONTROL_BRANCH, /* a jump that may not be taken */
	CONTROL_CALL,
	CONTROL_RETURN,
	CONTROL_TRAP,
};

enum frame_effect {
	EFFECT_NONE,
	EFFECT_ADD_SP,	   /* sp += number */
	EFFECT_SP_FROM_FP, /* sp = fp + number */
	EFFECT_FP_FROM_SP, /* fp = sp + number */
	EFFECT_STORE_FP,   /* [sp + number] = fp */
	EFFECT_LOAD_FP,	   /* fp = [sp + number] */
	EFFECT_PUSH_FP,
	EFFECT_POP_FP,
	EFFECT_LEAVE, /* sp = fp, then pop fp */
	EFFECT_ZERO_FP,
	EFFECT_LOSE_FP, /* any other change */
	EFFECT_LOSE_SP,
};

union instruction {
	uint64_t bits;
	struct {
		uint8_t size; /* never 0 */
		uint8_t control;
		uint8_t effect;
		bool is_indirect;
		int32_t number; /* for a direct jump or call, its target from the instruction's end
				 */
	};
};

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* Decodes the x86-64 instruction that `code` starts with. */
union instruction decoder_decode(struct decoder *decoder, struct bytes code);
