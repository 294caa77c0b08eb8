/*
 * The instructions of one contiguous range of a function. A uprobe in the middle of an instruction,
 * or on data that lies among the instructions, would change what the program does. So they are
 * found by recursive-descent disassembly from addresses that are known to be code, and the first
 * inconsistency, such as two instructions that overlap, is an error.
 */
#pragma once

#include "lib/probe/func/image.h"

/* Make one with body_of(). */
struct body {
	struct image *image;
	struct code_range range;

	VEC(struct insn) insns; /* in order of discovery */
	uint8_t *marks;		/* enum mark, for each byte of the range */
	bool has_swept_gaps;	/* the bytes that no jump leads to have been decoded too */
};

/* A body with no instructions yet. */
static inline struct body body_of(struct image *image, struct code_range range)
{
	return (struct body){ .image = image, .range = range };
}

void body_release(struct body *body);

/* Adds every instruction that control can reach from `elf_addr` without leaving the range. */
struct error *body_explore(struct body *body, uint64_t elf_addr);

bool body_has_insn(const struct body *body, uint64_t elf_addr);

/* Whether a linear sweep from the start of the range finds an instruction at `elf_addr`. */
bool range_has_instruction(struct image *image, struct code_range range, uint64_t elf_addr);

/* The target in entry `index` of a jump table, or 0. The table's length is not checked. */
uint64_t table_target(struct image *image, const struct insn *jump, size_t index);

static inline bool range_holds(struct code_range range, uint64_t addr)
{
	return addr >= range.start && addr < range.end;
}
