/*
 * Finds the place of managed frames among the native ones.
 *
 * One native call of the evaluation loop runs a group of managed frames, whose outermost is its
 * entry frame. The group goes just inside that call's frame. If the entry frame has the address of
 * something in that frame, the native frames' CFAs show which it is. Otherwise the groups are
 * paired in order with the native frames that are in the loop's function.
 */
#pragma once

#include "lib/runtime/interpreter/builds.h"

struct merge_request {
	const struct interpreter *language;
	struct process_interpreter interpreter;
	const struct frames_head *head;
	const struct managed_frame *managed; /* head->count of them */
	const struct unwound_frame *native;
	size_t depth;
	bool is_native_whole;
};

/*
 * Sets `callers` to the number of native frames on the outer side of each managed frame. Returns
 * whether the innermost group is run by JIT-compiled code.
 */
bool merge_frames(const struct merge_request *request, id_vec *callers);
