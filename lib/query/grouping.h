/* The rows of a report: a slice's samples by the values of some keys. */
#pragma once

#include "lib/base/map.h"
#include "lib/query/aggregate.h"
#include "lib/query/key_value.h"

struct row {
	uint32_t id; /* from 1, in order of discovery */
	uint32_t context_part, frame_part;
	uint32_t thread;      /* one of its threads: the main one, if that is among them */
	uint32_t location;    /* one of its places, if a key belongs to frames */
	uint32_t last_bucket; /* so that recursion counts once */
	struct weight self;   /* samples whose leaf is here */
	struct weight total;  /* samples with any frame here */
};

struct grouping {
	const key_list *keys;
	struct symbolizer *symbolizer;
	VEC(struct row) rows;

	/* A row's values are in two parts, so that the frames' part is found once per place. */
	struct interner context_parts, frame_parts;
	id_vec part_by_place; /* + 1 */
	struct map row_by_parts;
	id_vec row_by_place; /* a short cut for the empty context part, which most rows have */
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

/* Largest first. Ties fall to the other weight and then to the keys, so the order is stable. */
void grouping_sort(struct grouping *grouping, enum row_order order);

/* The value in a row of the key at that position. */
struct value grouping_value(const struct grouping *grouping, const struct row *row,
			    size_t key_index);

/* Sets `out` to the ids of the rows that a context's `places` belong to; 0 where there is none. */
void grouping_rows_along(struct grouping *grouping, const struct sample_context *context,
			 const id_vec *locations, id_vec *out);
