/* How an event is sampled and the unit of its periods. Shared by live events and recordings. */
#pragma once

#include <stdint.h>

/* The numbers are stored in recordings. */
enum call_graph {
	CALL_GRAPH_DEFAULT,
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
};

enum {
	MAX_STACK_COPY = 65528 /* the kernel's limit for sample_stack_user */
};

/* How often to sample, and how much of the stack. Zero means the default. */
struct sampling {
	uint64_t frequency;
	uint64_t period;
	enum call_graph call_graph;
	uint32_t stack_size;
};

/* The units that prof treats specially. Recordings store a unit's name, which may be any word. */
enum unit {
	UNIT_OTHER, /* a plain count, such as of cycles or page faults */
	UNIT_NS,
	UNIT_BYTES,
	UNIT_HITS, /* each hit of a probe or tracepoint counts 1 */
};

enum unit unit_from_name(const char *name);
