/*
 * Groups a slice's samples into the rows of a report, one for each combination of sort key values.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/query/aggregate.h"
#include "lib/query/key_value.h"

struct row {
	/* frame part + 1, by location */
	uint32_t id; /* from 1, in order of discovery */
	uint32_t context_part, frame_part;
	uint32_t thread;      /* one of its threads: the main one, if that is among them */
	uint32_t location;    /* one of its locations, if a sort key depends on the frame */
	uint32_t last_bucket; /* so that recursion counts once */
	struct weight self;   /* samples whose leaf is here */
	struct weight total;  /* samples with any frame here */
};

struct grouping {
	const key_list *keys;
	struct symbolizer *symbolizer;
	VEC(struct row) rows;

	/*
	 * A row's key values are interned in two parts: those from the sample's context (comm, pid,
	 * labels) and those from a frame (dso, sym, srcline). The frame part is then computed only
	 * once for each location.
	 */
	struct interner context_parts, frame_parts;
	id_vec part_by_location; /* + 1 */
	struct map row_by_parts;
	id_vec row_by_location; /* row id by location, for the usual case of no context keys */
	VEC(struct value) scratch;
};

/* Without `with_totals`, only leaves are looked at and each total is the row's own weight. */
void grouping_init(struct grouping *grouping, const key_list *keys, struct symbolizer *symbolizer,
		   const struct slice *slice, bool with_totals);
void grouping_release(struct grouping *grouping);

enum row_order {
	ORDER_BY_SELF,
	ORDER_BY_TOTAL,
	ORDER_BY_NAME
};

/* Sorts the largest first. Ties are broken by the other weight and then by the key values. */
void grouping_sort(struct grouping *grouping, enum row_order order);

/* The row's value for keys->items[key_index]. */
struct value grouping_value(const struct grouping *grouping, const struct row *row,
			    size_t key_index);

/* The id of the context's values of the keys that do not depend on the frame. */
uint32_t grouping_context_part(struct grouping *grouping, const struct sample_context *context);

/* The row of a location in that context, or 0 if there is none. */
uint32_t grouping_row_id(struct grouping *grouping, uint32_t context_part, uint32_t location);

/* Sets `out` to the row id of each of `locations` in that context. */
void grouping_rows_along(struct grouping *grouping, const struct sample_context *context,
			 const id_vec *locations, id_vec *out);
