/*
 * Private to lib/file/perf. The kernel can put off a sample's user call chain until the thread
 * leaves the kernel, and end the chain with a cookie that a later record redeems. This stage joins
 * the two, and holds back what follows a waiting sample so that the order is kept.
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
	size_t first; /* of those not yet passed on */
	size_t held_bytes;
	struct map chains; /* held chain records, by cookie */
	struct buffer joined;
};

void chain_joiner_init(struct chain_joiner *joiner, struct record_sink *next);

/* Passes on all that is held. A sample whose chain never came has kernel frames only. */
struct error *chain_joiner_finish(struct chain_joiner *joiner);
void chain_joiner_release(struct chain_joiner *joiner);
