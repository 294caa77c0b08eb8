/*
 * The instructions of one stretch of code. A probe in the middle of an instruction, or in data that
 * lies among them, would change what the program does. So they are found by following control from
 * addresses that are known to be run, and the result is refused at the first contradiction.
 */
#pragma once

#include "lib/probe/func/image.h"

/* Set the first two members and leave the rest zero. */
struct body {
	struct image *image;
	struct code_range range;

	VEC(struct insn) insns; /* in order of discovery */
	uint8_t *marks;		/* by offset */
	bool is_filled;
};

void body_release(struct body *body);

/* Adds all that control can reach from that address without leaving the range. */
struct error *body_explore(struct body *body, uint64_t elf_addr);

bool body_has_insn(const struct body *body, uint64_t elf_addr);

/* Whether an instruction starts there, when the range is decoded from its start. */
bool range_has_instruction(struct image *image, struct code_range range, uint64_t elf_addr);

/* Where an indexed jump goes for that index, if its table is so long. */
uint64_t table_target(struct image *image, const struct insn *jump, size_t index);

static inline bool range_holds(struct code_range range, uint64_t addr)
{
	return addr >= range.start && addr < range.end;
}
