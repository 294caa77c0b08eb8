/*
 * Private to lib/unwind: the kernel's walk along frame pointers. It is not confined to one stack,
 * so it can carry on where the copy ends, provided that it passed through the frame we are in.
 */
#pragma once

#include "lib/unwind/walk.h"

/*
 * The return addresses in `chain` from the frame record at `record` on; empty if the kernel, which
 * started with `first_fp`, never came there.
 */
struct bytes chain_from_record(const struct walk *walk, struct bytes chain, uint64_t first_fp,
			       uint64_t record);
