/* Merges and trims the contexts of an export, so that its attributes are within a store's limits.
 */
#pragma once

#include "lib/export/export.h"
#include "lib/export/otlp/series.h"
#include "lib/export/otlp/settings.h"

/* The job must be timed and settled. Its buckets get new numbers. */
void otlp_compact(struct export_job *job, const otlp_pairs *resource,
		  struct series_limiter *series);
