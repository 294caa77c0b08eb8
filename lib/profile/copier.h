/* Copies contexts from one set of tables to another, with all that they refer to and no more. */
#pragma once

#include "lib/profile/profile.h"

/* Set `from` and `to` and leave the rest zero. */
struct table_copier {
	const struct tables *from;
	struct tables *to;
	id_vec frames, stacks, sets; /* the new numbers, by the old */
	id_vec path;
};

struct sample_context copier_copy_context(struct table_copier *copier,
					  const struct sample_context *context);
uint32_t copier_copy_set(struct table_copier *copier, uint32_t set);
void copier_release(struct table_copier *copier);
