/* The side of a browser that has the samples: it turns queries into sheets. */
#pragma once

#include "cmd/tui/link.h"
#include "cmd/view/settings.h"

/* The samples on offer, from a file or live. */
struct stock {
	const struct profile *profile;
	const struct view_settings *view;
	struct symbolizer *symbolizer;
	const struct selection *selection;
	const struct aggregate *aggregate;
	uint64_t start_ns, end_ns;
	uint64_t most_frames; /* that a tree may spell out, or 0 for any number */
};

/* The samples of the query's event that pass its filters. Returns how many there were before. */
uint64_t query_slice(const struct query *query, const struct stock *stock, struct slice *out);

/* The caller owns the reply. */
struct reply *query_answer(const struct query *query, const struct stock *stock);

/* Opens a browser on samples that do not change, and answers it until the user leaves. */
struct error *browse_stock(const struct stock *stock);

/* The first event from `event` on, going round, that the view's rules choose. */
uint32_t stock_event_from(const struct stock *stock, uint32_t event);
