/* The slowest spans of one event, kept as they pass, and printed. */
#pragma once

#include "lib/profile/json.h"
#include "lib/symbol/symbolizer.h"

struct slow_span {
	uint64_t ns, end_ns;
	struct sample_context context;
};

typedef VEC(struct slow_span) slow_spans;

/* Keeps at least the slowest `wanted`. Call slowest_settle() after the last. */
void slowest_offer(slow_spans *spans, size_t wanted, const struct sample *sample);
void slowest_settle(slow_spans *spans, size_t wanted);

void print_slowest(FILE *out, const slow_spans *spans, const struct profile *profile,
		   struct symbolizer *symbolizer);
void json_slowest(struct json *json, const slow_spans *spans, struct symbolizer *symbolizer);
