/* Copies contexts from one set of tables to another, with all that they refer to and no more. */
#pragma once

#include "lib/profile/profile.h"

/* Set `from` and `to` and leave the rest zero. */
struct transplant {
	const struct tables *from;
	struct tables *to;
	id_vec frames, stacks, sets; /* the new numbers, by the old */
	id_vec path;
};

struct context transplant_context(struct transplant *transplant, const struct context *context);
uint32_t transplant_set(struct transplant *transplant, uint32_t set);
void transplant_release(struct transplant *transplant);
