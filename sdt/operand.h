/* Parses the argument locations in an SDT note: [-]SIZE[f]@OPERAND, in assembler syntax. */
#pragma once

#include "lib/base/vec.h"

struct sdt_operand {
	enum sdt_operand_kind {
		OPERAND_UNREADABLE, /* indexed addressing, a vector register, TLS, or bad syntax */
		OPERAND_CONSTANT,   /* offset + symbol */
		OPERAND_REGISTER,
		OPERAND_MEMORY, /* at register + offset + symbol; the register may be absent */
	} kind;
	uint8_t size;
	bool is_signed, is_float;
	bool is_high_byte;   /* %ah, %bh, %ch or %dh */
	bool is_page_offset; /* only the low 12 bits of offset + symbol count */
	char reg[8];	     /* the register's name in uprobe_events syntax */
	int64_t offset;
	char symbol[256];
};

typedef VEC(struct sdt_operand) sdt_operands;

/* Appends one operand for each argument; one that cannot be parsed is OPERAND_UNREADABLE. */
void sdt_operands_parse(sdt_operands *operands, const char *arguments, uint16_t machine);
