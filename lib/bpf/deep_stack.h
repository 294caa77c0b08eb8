/* Joins the kernel's stack copy to the pieces and the red zone that BPF sent ahead of it. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/vec.h"
#include "lib/label/bpf/red_zone.h"
#include "lib/record/record.h"

struct deep_stack {
	uint32_t tid;
	bool is_waiting; /* for its sample */
	uint64_t stack_pointer;
	uint32_t next_number;
	size_t start; /* the offset of the first piece from the stack pointer */
	bool reaches_top;
	struct buffer bytes; /* from the stack pointer up */

	uint32_t red_zone_tid; /* 0 unless the next waits for its sample */
	struct red_zone_message red_zone;
};

/* Zeroed means empty. */
struct deep_stacks {
	VEC(struct deep_stack) by_cpu;
};

void deep_stacks_release(struct deep_stacks *stacks);
void deep_stacks_add(struct deep_stacks *stacks, const struct record *piece);

/* Takes a message from the sample's own ring. False if it is not a red zone. */
bool deep_stacks_add_red_zone(struct deep_stacks *stacks, const struct record *message);

/* For when the sample that they wait for may have been lost. */
void deep_stacks_drop(struct deep_stacks *stacks, uint32_t cpu);

/* Adds the pieces and the red zone that wait for the sample. It then borrows until the next. */
void deep_stacks_extend(struct deep_stacks *stacks, struct record *record);
