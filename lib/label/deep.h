/* Joins the kernel's stack copy to the pieces that BPF sent ahead of it. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/vec.h"
#include "lib/record/record.h"

struct deep_stack {
	uint32_t tid;
	bool is_waiting; /* for its sample */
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
void deep_stacks_add(struct deep_stacks *stacks, const struct record *piece);

/* For when the sample that they wait for may have been lost. */
void deep_stacks_drop(struct deep_stacks *stacks, uint32_t cpu);

/* Lengthens the sample's stack if pieces wait for it. It then borrows until the next piece. */
void deep_stacks_extend(struct deep_stacks *stacks, struct record *record);
