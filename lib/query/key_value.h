/* The value that a sample or one of its frames has for a sort key. */
#pragma once

#include "lib/query/rewrite.h"
#include "lib/symbol/symbolizer.h"

/* For sym, dso and srcline. `location` is an index into symbolizer->locations. */
struct value location_value(struct symbolizer *symbolizer, const struct key *key,
			    uint32_t location);

/* For all other keys. */
struct value context_value(struct tables *tables, const struct key *key,
			   const struct sample_context *context);

/* Lets a symbolizer apply the --rewrite rules for sym, dso and srcline. It borrows `rules`. */
struct name_rewriter name_rewriter_of(const rewrite_list *rules);
