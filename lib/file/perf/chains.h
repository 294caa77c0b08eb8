/*
 * Private to lib/file/perf: joins deferred user call chains to their samples.
 *
 * The kernel can defer a sample's user call chain until the thread returns to user mode. The
 * sample's chain then ends in PERF_CONTEXT_USER_DEFERRED and a cookie, and a later
 * PERF_RECORD_CALLCHAIN_DEFERRED with that cookie has the user frames. This stage holds back the
 * sample, and all records after it, until that record arrives, so that the order is kept.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"
#include "lib/record/record.h"

struct chain_joiner {
	struct record_sink sink;
	struct record_sink *next;
	VEC(struct record *) held;
	size_t first; /* index in `held` of the first record not yet passed on */
	size_t held_bytes;
	struct map chains; /* held chain records, by cookie */
	struct buffer joined;
};

void chain_joiner_init(struct chain_joiner *joiner, struct record_sink *next);

/* Passes on all held records. A sample whose user chain never came has only kernel frames. */
struct error *chain_joiner_finish(struct chain_joiner *joiner);
void chain_joiner_release(struct chain_joiner *joiner);
