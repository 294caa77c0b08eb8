/*
 * What the functions that are to be timed call, which decides how far their tail calls are
 * followed.
 *
 * Following a tail call puts probes on the callee's returns, and every other caller of that callee
 * then pays for them. A helper that a timed function calls in a loop would add a probe's cost to
 * that function on each turn, without bound, so it is never followed.
 */
#pragma once

#include "lib/probe/func/body.h"
#include "lib/probe/func/search.h"

struct call_site {
	uint32_t body;
	uint32_t instruction; /* its position in that body */
	uint32_t next;	      /* the position + 1 of the next site with the same target, or 0 */
};

/* Zeroed means empty. */
struct census {
	VEC(struct body) bodies;
	VEC(struct call_site) sites; /* direct calls, and jumps to other functions */
	struct map by_target;	     /* the position + 1 of a target's first site */
};

void census_take(struct census *census, const struct function_search *search);
void census_release(struct census *census);

/* `target` is the address that the instruction names, which may be that of a PLT stub. */
size_t census_count_callers(const struct census *census, struct code_place target);
bool census_is_called_in_loop(const struct census *census, struct code_place target);

static inline uint64_t code_place_key(struct code_place place)
{
	return hash_u64(place.image->fd) ^ place.elf_addr;
}
