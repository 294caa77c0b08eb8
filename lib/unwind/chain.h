/*
 * Private to lib/unwind: extends a stack with the kernel's frame-pointer call chain
 * (PERF_SAMPLE_CALLCHAIN). The kernel reads live memory, so its chain can go on where the stack
 * copy ends. It is usable only if it passed through the frame at which our own walk stopped.
 */
#pragma once

#include "lib/unwind/walk.h"

/*
 * The return addresses in `chain` from the frame record at `record` on. Empty if the kernel's walk,
 * which started with the frame pointer `first_fp`, never reached that record.
 */
struct bytes chain_from_record(const struct walk *walk, struct bytes chain, uint64_t first_fp,
			       uint64_t record);
