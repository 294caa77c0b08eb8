/* A thread's user-space registers and stack at the moment of a sample: the input to unwinding. */
#pragma once

#include "lib/base/cursor.h"

struct user_state {
	uint16_t machine; /* EM_..., or 0 for a 32-bit process */
	uint64_t regs_mask;
	struct bytes regs;  /* a u64 for each bit of the mask, in the kernel's numbering */
	struct bytes stack; /* from the stack pointer up */
	bool stack_full;    /* the copy ended at its size limit, not at an unreadable page */
	uint32_t live_pid; /* the pid, if the process's memory may still be readable; otherwise 0 */

	uint64_t time_ns;      /* of the sample; 0 if it is read from a recording */
	bool runtime_keeps_fp; /* the process has a JIT compiler known to keep frame pointers */
	/* The JIT needs an option to keep them, which this process lacks. */
	bool runtime_lacks_flag;

	struct bytes
		chain; /* the user part of the kernel's call chain: u64s, leaf first; or empty */

	/*
	 * Memory that BPF copied in addition to the stack. Each piece is a u64 address, a u64 size
	 * and that many bytes. The thread's second stack comes first, and the red zone last.
	 */
	struct bytes extra_memory;
};
