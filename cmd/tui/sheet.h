/*
 * The contents of one view: a tree of entries, flat for a table. It refers to no tables, so the
 * screen can move, sort and search in it while the next one is being worked out.
 */
#pragma once

#include "lib/query/latency.h"

enum {
	MAX_COLUMNS = 8
};

/* Its texts are numbers in the sheet's strings. Those of cells are safe for a terminal. */
struct entry {
	uint64_t id;	   /* the same in every sheet that has this entry; never 0 */
	uint64_t identity; /* a hash that tells it from its siblings */
	uint32_t parent, first_child, last_child, next_sibling;
	struct weight self, total;
	uint32_t first_cell;
	uint32_t function, module;	 /* what callers, callees and source are to show */
	uint32_t first_term, term_count; /* what Enter filters by */
	bool is_open;			 /* until the user says otherwise */
	bool is_heading;		 /* it has no figures */
	bool in_kernel;
};

struct entry_tally {
	struct latency latency;
	uint64_t whole_ns; /* of its event */
};

/* Without a key, the operand is a whole condition. */
struct term {
	uint32_t key, operand, shown;
	bool lacks;
};

struct column {
	uint32_t title;
	size_t width; /* of its widest cell */
	bool holds_functions;
};

struct sheet {
	struct interner strings;
	VEC(struct entry) entries; /* entry 0 is the root, which is not shown */
	id_vec cells;
	VEC(struct term) terms;
	VEC(struct entry_tally) tallies; /* by entry, for FIGURES_TALLY */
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
	bool is_refused;       /* it is empty, as the stacks have too many frames */
	uint32_t first_choice; /* where the cursor starts, if not at the top */

	struct weight whole;
	uint64_t duration_ns;
	bool counts_hits; /* each event is a sample, so counts and rates mean more than shares */
	bool counts_time;
	bool is_weighed; /* by an argument, such as a size, whose sums are then shown */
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
uint32_t sheet_add_namesake(struct sheet *sheet, uint32_t parent, uint32_t earlier,
			    struct entry entry);

/* The last entry gets it, unless it has one that shows the same. */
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
