#include "lib/runtime/v8/translation.h"

enum {
	LAST_INTERPRETED_FRAME = 1,
	LAST_JS_FRAME = 3, /* the two in between continue a builtin */
	FIRST_BEGIN = 14,
	LAST_BEGIN = 15,
	MATCH_PREVIOUS = 44, /* repeats operations of an earlier translation */
	OPCODES = 45,	     /* a larger byte is MATCH_PREVIOUS with its count added */
	MAX_OPERANDS = 6,
};

static const uint8_t operand_counts[OPCODES] = { 6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3,
						 3, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
						 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1 };

struct step {
	uint8_t opcode;
	uint64_t operands[MAX_OPERANDS];
};

static struct step take_step(struct cursor *c)
{
	struct step step = { .opcode = cursor_u8(c) };

	if (step.opcode >= OPCODES)
		return (struct step){ MATCH_PREVIOUS, { step.opcode - OPCODES } };
	for (size_t i = 0; i < operand_counts[step.opcode]; i++)
		step.operands[i] = cursor_varint(c);
	return step;
}

/* The lowest bit is the sign, and the rest is the magnitude. */
static int64_t to_signed(uint64_t operand)
{
	return operand & 1 ? -(int64_t)(operand >> 1) : (int64_t)(operand >> 1);
}

static struct cursor cursor_at(struct bytes all, uint64_t offset)
{
	struct cursor c = cursor_of(all);

	cursor_take(&c, offset, 1);
	return c;
}

bool v8_decode_translation(struct bytes translations, int64_t offset, translated_frames *out)
{
	struct cursor c = cursor_at(translations, offset);
	struct step begin = take_step(&c);
	struct cursor earlier = cursor_at(translations, offset - begin.operands[0]);
	int64_t frames_left = to_signed(begin.operands[2]);

	if (begin.opcode < FIRST_BEGIN || begin.opcode > LAST_BEGIN)
		return false;
	take_step(&earlier);
	for (uint64_t matching = 0; frames_left > 0 && !c.overrun;) {
		struct step step = matching ? (struct step){ 0 } : take_step(&c);
		struct step same_place = take_step(&earlier);

		if (step.opcode == MATCH_PREVIOUS)
			matching = step.operands[0];
		if (matching && earlier.overrun)
			return false;
		if (matching) {
			step = same_place;
			matching--;
		}
		if (step.opcode <= LAST_INTERPRETED_FRAME)
			vec_push(out, (struct translated_frame){ to_signed(step.operands[0]),
								 to_signed(step.operands[1]) });
		frames_left -= step.opcode <= LAST_JS_FRAME;
	}
	return !c.overrun;
}
