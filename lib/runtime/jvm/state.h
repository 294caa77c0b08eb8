/* What is known of one HotSpot process. It is the `state` of its struct vm. */
#pragma once

#include "lib/base/map.h"
#include "lib/runtime/jvm/fields.h"
#include "lib/runtime/vm/ranges.h"

enum {
	MAX_CODE_HEAPS = 8
};

struct jvm {
	struct vm *vm;
	struct jvm_fields f;
	unsigned int version; /* the feature release, such as 21 */

	/* The code cache: see blobs.h. */
	struct code_heap {
		struct code_range range;
		uint64_t segmap;
		unsigned int segment_log2;
	} heaps[MAX_CODE_HEAPS];
	struct code_index blobs;

	/* Frames: see compiled.h and interpreted.h. */
	struct map sites;
	uint64_t call_stub_return;
	VEC(struct codelet) codelets;
	uint64_t skeleton_pc;

	/* Methods: see methods.h. */
	struct map methods, classes, loaders;
	uint64_t unload_counter; /* the address of the count of unloaded classes, or 0 */
	uint64_t unloaded, unloaded_read_ns;
	uint64_t last_unload_ns; /* no class has been unloaded from then to `unloaded_read_ns` */

	/* Threads: see threads.h. */
	struct map threads;
	uint64_t threads_read_ns;
	struct jvm_object_layout *objects;
};

/* Reads an integer in HotSpot's UNSIGNED5 encoding, which from Java 20 on has no zero bytes. */
static inline uint32_t jvm_take_uint(const struct jvm *jvm, struct cursor *c)
{
	uint32_t excluded = jvm->version >= 20, sum = 0;

	for (unsigned int shift = 0; shift <= 24; shift += 6) {
		uint8_t byte = cursor_u8(c);

		sum += (byte - excluded) << shift;
		if (byte < 192)
			break;
	}
	return sum;
}
