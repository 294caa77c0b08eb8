/*
 * The direct calls that the timed functions make. They decide which tail calls are followed.
 *
 * Following a tail call puts probes on the callee's returns, and every other caller of that callee
 * then pays for them. If a timed function calls the same callee in a loop, each iteration would add
 * a probe's cost to the measured time, without bound. So such a callee is never followed.
 */
#pragma once

#include "lib/probe/func/body.h"
#include "lib/probe/func/search.h"

struct call_site {
	uint32_t body;
	uint32_t instruction; /* the index in that body's instructions */
	uint32_t next;	      /* the index + 1 of the next site with the same target, or 0 */
};

/* Zeroed means empty. */
struct call_index {
	VEC(struct body) bodies;
	VEC(struct call_site) sites; /* direct calls, and jumps to other functions */
	struct map by_target;	     /* the index + 1 of a target's first site */
};

void call_index_build(struct call_index *calls, const struct function_search *search);
void call_index_release(struct call_index *calls);

/* `target` is the address that the instruction names, which may be that of a PLT stub. */
size_t call_index_count_callers(const struct call_index *calls, struct code_location target);
bool call_index_is_called_in_loop(const struct call_index *calls, struct code_location target);

static inline uint64_t code_location_key(struct code_location location)
{
	return hash_u64(location.image->fd) ^ location.elf_addr;
}
