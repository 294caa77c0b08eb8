/* Private to lib/file: the tables' entries as bytes, in both directions. */
#pragma once

#include "lib/file/format.h"
#include "lib/profile/tables.h"

/* One more than the highest number in the table that a section kind stands for. */
uint32_t entries_end(const struct tables *tables, enum section_kind kind);

/* Appends the body of a section with the table's entries from `first` on. */
void entries_encode(struct buffer *out, const struct tables *tables, enum section_kind kind,
		    uint32_t first);

/* A file's numbers are not those of the tables that it is read into. Zeroed means empty. */
struct renumbering {
	id_vec of[SECTION_TABLES_END]; /* our number + 1 by the file's; 0 if it was in damage */
	bool missed;		       /* a look-up failed; it sticks until the user clears it */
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
