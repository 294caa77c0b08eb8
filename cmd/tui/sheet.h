/*
 * A sheet is the contents of one view: a tree of entries, which is flat for a table. The data
 * thread builds it and hands it to the UI thread. It has its own copy of every string, so the UI
 * thread can scroll, sort and search it while the data thread changes the profile's tables.
 */
#pragma once

#include "lib/query/latency.h"

enum {
	MAX_COLUMNS = 8
};

/* One row or box. Its strings are ids in the sheet's `strings`; cell text is already escaped. */
struct entry {
	uint64_t id;	   /* the same in every sheet that has this entry; never 0 */
	uint64_t identity; /* a hash that distinguishes it from its siblings */
	uint32_t parent, first_child, last_child, next_sibling;
	struct weight self, total;
	uint32_t first_cell;
	uint32_t function, module;	 /* for the callers, callees and source views */
	uint32_t first_term, term_count; /* what Enter filters by */
	bool is_open;			 /* initially expanded */
	bool is_heading;		 /* it has no figures */
	uint8_t kind;			 /* enum box_kind */
	bool is_inlined;
	uint32_t mark;	 /* what follows an inlined function's name in a table */
	uint32_t source; /* FILE:LINE, in the source view */
	uint32_t event;	 /* + 1, in the list of events */
};

struct entry_tally {
	struct latency latency;
	uint64_t whole_ns; /* the total time of all spans of its event */
};

/*
 * A filter that Enter applies: `key` equals `operand`, or with `lacks`, the sample has no such key.
 * If `key` is 0, `operand` is a whole --where condition. `shown` is its text in the header.
 */
struct term {
	uint32_t key, operand, shown;
	bool lacks;
};

struct column {
	uint32_t title;
	size_t width; /* of its widest cell */
	bool holds_functions, holds_paths;
};

enum track_series {
	TRACK_RUNNING,
	TRACK_LOCKED,
	TRACK_WAITING,
	TRACK_SPAN,
	TRACK_HIT,
	TRACK_SERIES,
};

enum {
	TRACK_BINS = 512
};

/* One thread in the timeline. A share is the part of a bin's time. */
struct track {
	float shares[TRACK_SERIES][TRACK_BINS];
	uint8_t colours[TRACK_BINS]; /* a position in the sheet's + 1, or 0 */
};

struct sheet {
	struct interner strings;
	VEC(struct entry) entries; /* entry 0 is the root, which is not shown */
	id_vec cells;
	VEC(struct term) terms;
	VEC(struct entry_tally) tallies; /* by entry, for FIGURES_TALLY */
	VEC(struct track) tracks;	 /* by entry, for the timeline */
	id_vec colours;			 /* the values that its colours stand for */
	uint64_t start_ns;		 /* of its first bin, from the start of the recording */
	struct column columns[MAX_COLUMNS];
	size_t column_count;
	string_vec remarks; /* shown above the entries; not escaped */

	enum sheet_figures {
		FIGURES_NONE,
		FIGURES_SHARE, /* of each entry's total */
		FIGURES_SELF_AND_TOTAL,
		FIGURES_TALLY,
	} figures;
	bool is_tree;
	bool exceeds_frame_limit; /* left empty, because the stacks exceed the frame limit */
	uint32_t first_choice;	  /* where the cursor starts, if not at the top */

	struct weight whole;
	uint64_t duration_ns;
	bool counts_hits; /* every hit is a sample, so counts and rates are shown */
	bool counts_time, counts_bytes;
	bool is_weighed; /* weighted by an argument, such as a size, whose sum is shown */
};

struct sheet *sheet_new(void);
void sheet_free(struct sheet *sheet);

void sheet_add_column(struct sheet *sheet, const char *title, bool holds_functions);

/*
 * Adds an entry as the last child of `parent`, and returns its number. `identity` tells it from its
 * siblings. Its cells, and then its terms, must be added before the next entry.
 */
uint32_t sheet_add(struct sheet *sheet, uint32_t parent, const char *identity, struct entry entry);
void sheet_add_cell(struct sheet *sheet, const char *escaped);

/* Adds an entry with the identity and the one cell of an earlier one, without rereading them. */
uint32_t sheet_add_same_name(struct sheet *sheet, uint32_t parent, uint32_t earlier,
			     struct entry entry);

/* Adds a filter term to the last entry, unless it already has one with the same `shown` text. */
void sheet_add_term(struct sheet *sheet, const char *key, const char *operand, const char *shown);

/* The entry with that id, or 0. */
uint32_t sheet_find(const struct sheet *sheet, uint64_t id);

/* Whether a cell of the entry holds `text`. Case counts only if `text` has a capital. */
bool sheet_matches(const struct sheet *sheet, uint32_t entry, const char *text);

static inline uint32_t sheet_keep(struct sheet *sheet, const char *text)
{
	return interner_add(&sheet->strings, bytes_of(text));
}

static inline const char *sheet_text(const struct sheet *sheet, uint32_t string)
{
	return interner_get(&sheet->strings, string).data;
}

static inline const char *sheet_cell(const struct sheet *sheet, uint32_t entry, size_t column)
{
	return sheet_text(sheet,
			  sheet->cells.items[sheet->entries.items[entry].first_cell + column]);
}
