/* Spells an instruction of any supported CPU for people: x86 in Intel's syntax. */
#pragma once

#include "lib/base/cursor.h"

struct insn_text {
	uint8_t size;	    /* never 0, unless `code` is empty: unknown bytes are shown as data */
	bool is_jump;	    /* a direct one, to `target` */
	uint64_t target;    /* of a direct jump or call; else 0 */
	uint64_t reference; /* a fixed address of data among its operands, or 0 */
	char text[160];
};

/* Whether insn_format() knows that e_machine. */
bool insn_can_format(uint16_t machine);

struct insn_text insn_format(uint16_t machine, struct bytes code, uint64_t addr);
