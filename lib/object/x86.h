/* The parts of x86-64's encoding that Capstone 4 gets wrong or does not expose. */
#pragma once

#include "lib/base/cursor.h"

/* Passes over a ModRM byte and the operand that it describes. Returns its register field. */
unsigned int x86_operand_take(struct cursor *c);

/* An instruction with a VEX or EVEX prefix, as all of AVX has. */
struct vector_instruction {
	uint8_t size;
	uint8_t table, opcode;
	uint8_t first_operand; /* its register field */
	bool is_low_register;  /* that field needs no extension */
};

/* False if `code` does not start with one. */
bool vector_instruction_decode(struct bytes code, struct vector_instruction *out);
