/* OpenTelemetry profiles: opentelemetry.proto.profiles.v1development, as of OTLP 1.10 and 1.11. */
#pragma once

#include "lib/export/otlp/plan.h"
#include "lib/export/otlp/settings.h"

/* Appends an ExportProfilesServiceRequest with `count` of the plan's profiles. */
void otlp_encode(struct buffer *out, const struct otlp_plan *plan,
		 const struct otlp_profile *profiles, size_t count, const otlp_pairs *resource);
