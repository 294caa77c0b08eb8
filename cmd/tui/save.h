/* Saves the samples that the browser shows as a recording. */
#pragma once

#include "cmd/tui/answer.h"

/* Writes the samples of all events that pass the query's filters, and counts them. */
struct error *query_save(const struct query *query, const struct dataset *dataset, const char *path,
			 uint64_t *samples);
