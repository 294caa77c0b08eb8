/*
 * Copies sample contexts from one `struct tables` to another, with just the stacks, frames, strings
 * and sets that they refer to. The copies get new ids.
 */
#pragma once

#include "lib/profile/profile.h"

struct table_copier {
	const struct tables *from;
	struct tables *to;
	id_vec frames, stacks, sets; /* id in `to`, indexed by id in `from`; 0 if not yet copied */
	id_vec path;
};

static inline struct table_copier copier_of(const struct tables *from, struct tables *to)
{
	return (struct table_copier){ .from = from, .to = to };
}

struct sample_context copier_copy_context(struct table_copier *copier,
					  const struct sample_context *context);
uint32_t copier_copy_set(struct table_copier *copier, uint32_t set);
void copier_release(struct table_copier *copier);
