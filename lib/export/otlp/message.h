/* OpenTelemetry profiles: opentelemetry.proto.profiles.v1development, as of OTLP 1.10 and 1.11. */
#pragma once

#include "lib/export/export.h"
#include "lib/export/otlp/settings.h"

/* Appends an ExportProfilesServiceRequest. The job must be timed. */
void otlp_encode(struct buffer *out, struct export_job *job, const otlp_pairs *resource);
