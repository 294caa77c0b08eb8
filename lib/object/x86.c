#include "lib/object/x86.h"

enum {
	ZERO_UPPER = 0x77 /* the only one without operands */
};

unsigned int x86_operand_take(struct cursor *c)
{
	uint8_t form = cursor_u8(c);
	unsigned int mode = form >> 6, base = form & 7;

	if (mode != 3 && base == 4)
		base = cursor_u8(c) & 7;
	cursor_take(c, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0, 1);
	return form >> 3 & 7;
}

bool vector_instruction_decode(struct bytes code, struct vector_instruction *out)
{
	struct cursor c = cursor_of(code);
	uint8_t prefix = cursor_u8(&c), first = cursor_u8(&c);
	uint8_t table = prefix == 0xc5 ? 1 : first & 7;

	cursor_take(&c, prefix == 0x62 ? 2 : prefix == 0xc4, 1);

	uint8_t opcode = cursor_u8(&c);
	bool has_immediate =
		table == 3 || (table == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
					      (opcode >= 0xc4 && opcode <= 0xc6)));
	uint8_t first_operand = table == 1 && opcode == ZERO_UPPER ? 0 : x86_operand_take(&c);

	cursor_take(&c, has_immediate, 1);
	*out = (struct vector_instruction){ code.size - c.left, table, opcode, first_operand,
					    first & 0x80 };
	return !c.overrun && (prefix == 0x62 || prefix == 0xc4 || prefix == 0xc5);
}
