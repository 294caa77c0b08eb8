/* Where a marker's arguments are: [-]SIZE[f]@OPERAND, in the assembler's syntax. */
#pragma once

#include "lib/base/vec.h"

struct sdt_operand {
	enum operand_place {
		OPERAND_UNREADABLE, /* an index, a vector register, a thread-local, or nonsense */
		OPERAND_CONSTANT,   /* offset + symbol */
		OPERAND_REGISTER,
		OPERAND_MEMORY, /* at register + offset + symbol; the register may be absent */
	} place;
	uint8_t size;
	bool is_signed, is_float;
	bool is_high_byte;   /* %ah and its like */
	bool is_page_offset; /* only the low 12 bits of offset + symbol count */
	char reg[8];	     /* as the kernel's probes call it */
	int64_t offset;
	char symbol[256];
};

typedef VEC(struct sdt_operand) sdt_operands;

/* Appends one operand for each argument, even for those that it cannot make sense of. */
void sdt_operands_parse(sdt_operands *operands, const char *arguments, uint16_t machine);
