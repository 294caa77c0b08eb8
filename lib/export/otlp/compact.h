/*
 * Merges and trims an export's contexts, so that its attributes fit the limits of a profile store
 * such as Pyroscope.
 */
#pragma once

#include "lib/export/export.h"
#include "lib/export/otlp/series.h"
#include "lib/export/otlp/settings.h"

/* The job's format must be `timed`, and export_settle() must have run. Buckets are renumbered. */
void otlp_compact(struct export_job *job, const otlp_pairs *resource,
		  struct series_limiter *series);
