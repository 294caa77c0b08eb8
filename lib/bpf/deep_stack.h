/*
 * Stacks deeper than 64 KB. The kernel copies at most that much, and stops at a page that is not in
 * memory. stacks.bpf.c sends the rest in pieces, which are joined to the kernel's copy here.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/vec.h"
#include "lib/bpf/abi.h"
#include "lib/record/record.h"

struct deep_stack {
	uint32_t tid;
	bool is_waiting; /* the pieces' sample has yet to arrive */
	uint64_t stack_pointer;
	uint32_t next_number;
	size_t start; /* the offset of the first piece from the stack pointer */
	bool reaches_top;
	struct buffer bytes; /* from the stack pointer up */
};

/* Zeroed means empty. */
struct deep_stacks {
	VEC(struct deep_stack) by_cpu;
};

void deep_stacks_release(struct deep_stacks *stacks);
void deep_stacks_add(struct deep_stacks *stacks, const struct record *record, struct bytes piece);

/* Drops the pieces that wait on a CPU. Call it when their sample may have been lost. */
void deep_stacks_drop(struct deep_stacks *stacks, uint32_t cpu);

/* Adds the pieces that wait for this sample. Its stack then borrows from `stacks`. */
void deep_stacks_extend(struct deep_stacks *stacks, struct record *record);
