/*
 * Reads x86-64 code forward from an address, along one path: it takes unconditional jumps and
 * passes conditional ones. What a short run does to the stack pointer shows whether a frame is
 * still being built, is complete, or is being taken down.
 */
#pragma once

#include "lib/runtime/vm/vm.h"

struct scan {
	/* The caller sets these. */
	struct vm *vm;		       /* to read generated code from */
	const struct mapping *mapping; /* or else a file's mapping */
	struct code_range range;       /* the scan ends on leaving it */
	uint64_t next;

	struct insn insn;
	int64_t sp; /* before `insn`, relative to the stack pointer at the start */
	unsigned int count;

	uint64_t window_addr;
	size_t window_size;
	uint8_t window[512];
};

/* Moves on to the next instruction. False if it is outside the range or cannot be decoded. */
bool scan_next(struct scan *scan);

static inline bool scan_has_left(const struct scan *scan)
{
	return scan->next < scan->range.start || scan->next >= scan->range.end;
}

/* Whether the bytes before `addr` in the process are a call instruction. */
bool vm_follows_call(struct vm *vm, uint64_t addr);

/*
 * For code that keeps a frame pointer. If the code at `pc` has yet to push a frame, has popped it
 * or has none, the distance from the stack pointer to the end of the return address. Otherwise 0.
 * Give either `vm` or a file's mapping.
 */
uint32_t scan_frameless_size(struct vm *vm, const struct mapping *mapping, struct code_range range,
			     uint64_t pc);
