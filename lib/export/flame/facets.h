/* What the page's panel groups and filters by: every label, and some keys of a sample's context. */
#pragma once

#include "lib/export/flame/stacks.h"

struct facet_value {
	uint32_t facet, text;
};

struct facets {
	struct flame_stacks *stacks; /* for its strings */
	key_list keys;		     /* those that are not labels */
	struct interner names;	     /* such as "label:tenant"; they number the facets */
	struct table values;	     /* of struct facet_value */
	struct interner sets;	     /* whether labels went unread, and then values; all uint32_t */
	id_vec scratch;
	struct buffer text;
};

/* The keys of frames among `asked` are ignored. */
void facets_init(struct facets *facets, struct flame_stacks *stacks, const key_list *asked);
void facets_release(struct facets *facets);

uint32_t facets_number(struct facets *facets, const char *name);
uint32_t facets_add_set(struct facets *facets, const struct tables *tables,
			const struct sample_context *context);
