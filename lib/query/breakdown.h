/* Where the time of one span went, going by the samples of its thread or goroutine meanwhile. */
#pragma once

#include "lib/query/selection.h"

struct task_sample {
	uint64_t task, time_ns, period;
	uint32_t stack, labels;
};

/* Keeps the samples on and off the CPU that `sink` is given. */
struct breakdown {
	struct sample_sink sink;
	struct selection *selection;
	VEC(struct task_sample) samples;
	bool is_sorted;
};

/* The members other than `ns` are strings. */
struct span_part {
	uint64_t ns;
	uint32_t function;
	uint32_t wait; /* 0 on the CPU */
	uint32_t lock; /* or 0 */
};

typedef VEC(struct span_part) span_parts;

/* Make `sink` the selection's `tap`. */
void breakdown_init(struct breakdown *breakdown, struct selection *selection);
void breakdown_release(struct breakdown *breakdown);

/* The task of a sample that is being read, which differs between merged recordings. */
uint64_t breakdown_task(const struct breakdown *breakdown, const struct sample *sample);

/* Sets `out` to the parts of that time, the largest first. */
void breakdown_of(struct breakdown *breakdown, uint64_t task, uint64_t start_ns, uint64_t end_ns,
		  span_parts *out);
