/* Private to lib/file: encodes and decodes the sections that hold entries of `struct tables`. */
#pragma once

#include "lib/file/format.h"
#include "lib/profile/tables.h"

/* One more than the highest id in the table that sections of this kind hold. */
uint32_t entries_end(const struct tables *tables, enum section_kind kind);

/* Appends the body of a section with the table's entries from `first` on. */
void entries_encode(struct buffer *out, const struct tables *tables, enum section_kind kind,
		    uint32_t first);

/* Maps the ids in a file to ids in the tables that it is read into. Zeroed means empty. */
struct renumbering {
	/* Table id + 1, by file id; 0 if the entry was lost to damage. */
	id_vec of[SECTION_TABLES_END];
	/* Set when renumber() meets an unknown id; the caller clears it. */
	bool missed;
};

void renumbering_release(struct renumbering *numbers);

static inline uint32_t renumber(struct renumbering *numbers, enum section_kind kind, uint64_t id)
{
	const id_vec *known = &numbers->of[kind];

	if (id && id < known->count && known->items[id])
		return known->items[id] - 1;
	numbers->missed |= id != 0;
	return 0;
}

/* Adds a section's entries to the tables. False if it breaks the format. */
bool entries_decode(struct cursor *body, struct tables *tables, enum section_kind kind,
		    struct renumbering *numbers);
