/*
 * Keeps the attachments that BPF programs have sent (see lib/bpf/abi.h) until their sample comes.
 *
 * A sample is taken in an interrupt, so its attachments and it follow each other on one CPU, and
 * they wait by CPU. A uprobe's handler can be preempted or moved between its program and its
 * record, so the attachments of hits wait by thread.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/bpf/deep_stack.h"

struct attachment {
	enum attachment_type type;
	uint32_t cost_ns; /* what making it took from the target; 0 if that was not timed */
	struct bytes data;
};

/* What a record of ROLE_ATTACHMENT holds. Any other record gives ATTACHMENT_NONE. */
struct attachment attachment_of(const struct record *record);

/* The attachments of one sample or hit. A type that did not arrive is empty. */
struct attachments {
	struct bytes by_type[ATTACHMENT_TYPES];
	uint64_t time_ns; /* of the last attachment */
};

struct waiting_attachments {
	uint32_t tid;
	enum attachment_type last_type; /* ATTACHMENT_NONE if there are none */
	uint64_t time_ns;
	struct buffer by_type[ATTACHMENT_TYPES];
};

/* A zeroed one is empty. */
struct attachment_store {
	VEC(struct waiting_attachments) by_cpu;
	struct map by_thread; /* struct waiting_attachments, by tid */
	struct deep_stacks deep_stacks;
	struct buffer extra_memory;
};

/*
 * Stores the record if it is an attachment. A loss, a gap or a thread's exit instead drops the
 * attachments whose sample may never arrive.
 */
void attachment_store_apply(struct attachment_store *store, const struct record *record);

/*
 * Removes and returns the attachments of a sample, or of a hit if `is_hit`. Attachments that hold
 * the target's memory are added to the record: its `stack` may grow, and its `extra_memory` is set.
 * The record and the result point into the store until the next call of either function.
 */
struct attachments attachment_store_take(struct attachment_store *store, struct record *record,
					 bool is_hit);

void attachment_store_release(struct attachment_store *store);
