/*
 * A facet is a key that the HTML flame graph can group and filter by: each label, and host, file,
 * cgroup, comm, pid, tid and, on request, cpu. A set lists one context's values for all facets.
 */
#pragma once

#include "lib/export/flame/stacks.h"

struct facet_value {
	uint32_t facet, text;
};

struct facets {
	struct flame_stacks *stacks; /* for its strings */
	key_list keys;		     /* the facets that are not labels */
	struct interner names;	     /* such as "label:tenant"; a name's id is the facet's */
	struct table values;	     /* of struct facet_value */
	/* uint32_t arrays: 1 if the labels were unread, else 0; then ids in `values`. */
	struct interner sets;
	id_vec scratch;
	struct buffer text;
};

/* `asked` is the user's sort keys. It only decides whether the CPU is a facet. */
void facets_init(struct facets *facets, struct flame_stacks *stacks, const key_list *asked);
void facets_release(struct facets *facets);

uint32_t facets_number(struct facets *facets, const char *name);
uint32_t facets_add_set(struct facets *facets, struct tables *tables,
			const struct sample_context *context);
