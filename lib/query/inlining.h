/* Which functions were inlined, and into which, among the frames that have been symbolized. */
#pragma once

#include "lib/base/map.h"
#include "lib/symbol/symbolizer.h"

struct inlined_function {
	uint32_t holder; /* the name of a function that it was inlined into, or 0 */
	bool has_other_holders;
	bool is_also_called; /* some of its frames are not inlined */
};

typedef VEC(struct inlined_function) inlining; /* by the string id of the name */

void inlining_find(inlining *out, const struct symbolizer *symbolizer);

static inline struct inlined_function inlining_of(const inlining *all, uint32_t name)
{
	return name < all->count ? all->items[name] : (struct inlined_function){ 0 };
}

/* The function that has the machine code of that location. */
uint32_t location_holder(const struct symbolizer *symbolizer, uint32_t location);

/*
 * Appends " [in HOLDER]" or the like, escaped and in at most `width` columns, or nothing for a
 * function that was not inlined.
 */
void inlining_add_mark(struct buffer *out, const struct tables *tables,
		       struct inlined_function function, size_t width);
