/* The data thread's half of the browser (see link.h): it answers queries with sheets. */
#pragma once

#include "cmd/tui/link.h"
#include "cmd/view/settings.h"
#include "lib/query/timeline.h"

/* The samples that the browser can show, from a recording or a live session. */
struct dataset {
	const struct profile *profile;
	const struct view_settings *view;
	struct symbolizer *symbolizer;
	const struct selection *selection;
	const struct aggregate *aggregate;
	uint64_t start_ns, end_ns;
	uint64_t max_frames; /* the most frames that a tree may expand to; 0 for no limit */
	const struct timeline *timeline; /* NULL in a live run */
};

/*
 * Fills `out` with the samples of the query's event that pass its filters. Returns the number of
 * samples before filtering.
 */
uint64_t query_slice(const struct query *query, const struct dataset *dataset, struct slice *out);

uint64_t query_slice_of_event(const struct query *query, const struct dataset *dataset,
			      uint32_t event, struct slice *out);

/* The caller owns the reply. */
struct reply *query_answer(const struct query *query, const struct dataset *dataset);

/* Opens a browser on samples that do not change, and answers it until the user leaves. */
struct error *browse_dataset(const struct dataset *dataset);

/* The first event at or after `event`, wrapping around, that the view's options select. */
uint32_t dataset_event_from(const struct dataset *dataset, uint32_t event);
